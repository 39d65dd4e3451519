"""The release. package.xml says the same."""

VERSION = "0.2.0"
