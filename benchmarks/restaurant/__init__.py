"""The three-slot form of the KTD paper (Pietquin, Geist and Chandramohan, 2011)."""
