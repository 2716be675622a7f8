"""The dashboard: static pages, and the few routes that only they need."""
