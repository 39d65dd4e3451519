"""A model as sentences, tables, figures and a page."""
