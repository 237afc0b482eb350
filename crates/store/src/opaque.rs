//! A result whose type only its caller knows.
//!
//! Hundreds of different closures run on the store's threads. If the code that carries them there
//! and back were generic, it would be compiled once for each of them.

use std::any::Any;

pub struct Opaque(Box<dyn Any + Send>);

impl Opaque {
    pub fn new<T: Send + 'static>(value: T) -> Self {
        Self(Box::new(value))
    }

    /// `T` must be the type that it was made from.
    pub fn into_inner<T: 'static>(self) -> T {
        *self.0.downcast().expect("it is taken as the type that it was made from")
    }
}
