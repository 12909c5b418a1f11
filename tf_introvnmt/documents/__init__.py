"""PO, XLIFF, JSON and subtitles, translated in place."""
