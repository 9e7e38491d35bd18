"""The REST API and the page. They parse, call a `Gallery` and present."""
