"""The REST API and the page. They parse, call a `Collection` and present. Threads and uploads are theirs."""
