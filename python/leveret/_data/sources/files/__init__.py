"""Tables in files. A reader only splits its file into cells; the schema gives them their types."""
