//! Format specifications and `%` formatting.
