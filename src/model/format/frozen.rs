//! Declaring the stored form of a live type.
//!
//! A stored type names each field itself, so a change to the live type stops the build here
//! instead of changing the format.

/// The stored form of `Live`.
pub trait Stores<Live> {
    fn store(live: &Live) -> Self;
    fn restore(self) -> Live;
}

macro_rules! as_they_are {
    ($($type:ty),*) => {$(
        impl Stores<$type> for $type {
            fn store(live: &Self) -> Self {
                live.clone()
            }
            fn restore(self) -> Self {
                self
            }
        }
    )*};
}

as_they_are!(bool, u8, u32, u64, usize, i64, f32, f64, String, (u32, u32), [f64; 16]);

impl<Live, S: Stores<Live>> Stores<Vec<Live>> for Vec<S> {
    fn store(live: &Vec<Live>) -> Self {
        live.iter().map(S::store).collect()
    }
    fn restore(self) -> Vec<Live> {
        self.into_iter().map(S::restore).collect()
    }
}

impl<Live, S: Stores<Live>> Stores<Option<Live>> for Option<S> {
    fn store(live: &Option<Live>) -> Self {
        live.as_ref().map(S::store)
    }
    fn restore(self) -> Option<Live> {
        self.map(S::restore)
    }
}

/// Declares stored structs. Their fields have the names of the live ones unless serde renames them.
macro_rules! structs {
    ($($name:ident for $live:path { $($(#[$note:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($(#[$note])* $field: $type),* }

        impl Stores<$live> for $name {
            fn store(live: &$live) -> Self {
                Self { $($field: Stores::store(&live.$field)),* }
            }
            fn restore(self) -> $live {
                $live { $($field: self.$field.restore()),* }
            }
        }
    )*};
}

/// Declares stored enums whose variants have the names of the live ones, and at most one value.
macro_rules! enums {
    ($($(#[$note:meta])* $name:ident for $live:path { $($variant:ident $(($value:ident: $type:ty))?),* $(,)? })*) => {$(
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "snake_case")]
        $(#[$note])*
        pub enum $name { $($variant $(($type))?),* }

        impl Stores<$live> for $name {
            fn store(live: &$live) -> Self {
                use $live as Live;
                match live { $(Live::$variant $(($value))? => Self::$variant $((Stores::store($value)))?),* }
            }
            fn restore(self) -> $live {
                use $live as Live;
                match self { $(Self::$variant $(($value))? => Live::$variant $(($value.restore()))?),* }
            }
        }
    )*};
}

pub(super) use {enums, structs};
