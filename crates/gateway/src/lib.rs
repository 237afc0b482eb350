//! Hookgate's operations and its dispatcher.
