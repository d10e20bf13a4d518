"""The crawl: it turns what a connector gives into cataloged datasets, whatever their format."""
