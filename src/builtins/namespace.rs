//! `types.SimpleNamespace`, and tuples with named fields.
