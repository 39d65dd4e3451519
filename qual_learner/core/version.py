"""The release. package.xml says the same."""

VERSION = "0.1.0"
