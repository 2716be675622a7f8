"""Evidence about policies: from live tests, and from logs that other policies wrote."""
