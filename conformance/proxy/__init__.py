"""The proxy between a subject and the apiserver. docs/proxy.md says what it does."""
