//! Receivers and networks as they behave in the field.
