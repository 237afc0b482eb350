//! Finds NaN and infinity in a value.
//!
//! JSON has neither, and serde_json writes them as `null` without a word, which would deliver
//! something other than what was dispatched. This serializer visits every value and writes nothing.

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct FiniteNumbers;

macro_rules! accept {
    ($($method:ident($($argument:ty),*) -> $output:ty = $value:expr;)*) => {$(
        fn $method(self $(, _: $argument)*) -> Result<$output> {
            Ok($value)
        }
    )*};
    ($($method:ident($argument:ty))*) => {
        accept! { $($method($argument) -> () = ();)* }
    };
}

macro_rules! look_inside {
    ($($method:ident($($argument:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $argument,)* value: &T) -> Result<()> {
            value.serialize(self)
        }
    )*};
}

macro_rules! look_at_members {
    ($($collection:ident { $($method:ident($($argument:ty)?))* })*) => {$(
        impl ser::$collection for FiniteNumbers {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $argument,)? value: &T) -> Result<()> {
                value.serialize(*self)
            })*

            accept! { end() -> () = (); }
        }
    )*};
}

type Name = &'static str;

impl Serializer for FiniteNumbers {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, number: f64) -> Result<()> {
        let refusal = || Error::custom(format!("JSON has no {number}"));
        number.is_finite().then_some(()).ok_or_else(refusal)
    }

    fn serialize_f32(self, number: f32) -> Result<()> {
        self.serialize_f64(number.into())
    }

    accept! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_unit_struct(Name)
    }

    accept! {
        serialize_none() -> () = ();
        serialize_unit() -> () = ();
        serialize_unit_variant(Name, u32, Name) -> () = ();
        serialize_seq(Option<usize>) -> Self = Self;
        serialize_tuple(usize) -> Self = Self;
        serialize_tuple_struct(Name, usize) -> Self = Self;
        serialize_tuple_variant(Name, u32, Name, usize) -> Self = Self;
        serialize_map(Option<usize>) -> Self = Self;
        serialize_struct(Name, usize) -> Self = Self;
        serialize_struct_variant(Name, u32, Name, usize) -> Self = Self;
    }

    look_inside! {
        serialize_some() serialize_newtype_struct(Name) serialize_newtype_variant(Name, u32, Name)
    }
}

look_at_members! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(Name) }
    SerializeStructVariant { serialize_field(Name) }
}
