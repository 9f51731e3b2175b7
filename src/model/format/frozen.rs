//! Declaring the stored form of a live type.
//!
//! A stored type names each field itself, so a change to the live type stops the build here
//! instead of changing the format.

/// The stored form of `Live`.
pub trait Stored<Live> {
    fn store(live: &Live) -> Self;
    fn restore(self) -> Live;
}

macro_rules! as_they_are {
    ($($type:ty),* => |$live:ident| $stored:expr) => {$(
        impl Stored<$type> for $type {
            fn store($live: &Self) -> Self {
                $stored
            }
            fn restore(self) -> Self {
                self
            }
        }
    )*};
}

// The text of an `Idf` is part of the format.
as_they_are!(crate::input::table::Idf, bool, u8, u32, u64, usize, i64, String, (u32, u32),
    std::collections::BTreeMap<u32, Vec<String>> => |live| live.to_owned());
// JSON has no infinity or NaN, and whatever is saved must load.
as_they_are!(f32, f64 => |live| if live.is_nan() { 0.0 } else { live.clamp(Self::MIN, Self::MAX) });

impl<Live, S: Stored<Live>, const N: usize> Stored<[Live; N]> for [S; N] {
    fn store(live: &[Live; N]) -> Self {
        live.each_ref().map(S::store)
    }
    fn restore(self) -> [Live; N] {
        self.map(S::restore)
    }
}

impl<Live, S: Stored<Live>> Stored<Vec<Live>> for Vec<S> {
    fn store(live: &Vec<Live>) -> Self {
        live.iter().map(S::store).collect()
    }
    fn restore(self) -> Vec<Live> {
        self.into_iter().map(S::restore).collect()
    }
}

impl<Live, S: Stored<Live>> Stored<std::sync::Arc<[Live]>> for Vec<S> {
    fn store(live: &std::sync::Arc<[Live]>) -> Self {
        live.iter().map(S::store).collect()
    }
    fn restore(self) -> std::sync::Arc<[Live]> {
        self.into_iter().map(S::restore).collect()
    }
}

impl<Live, S: Stored<Live>> Stored<Option<Live>> for Option<S> {
    fn store(live: &Option<Live>) -> Self {
        live.as_ref().map(S::store)
    }
    fn restore(self) -> Option<Live> {
        self.map(S::restore)
    }
}

/// Declares stored structs. Their fields have the names of the live ones.
/// Fields after `optional` are left out of the file while they have their type's default.
macro_rules! structs {
    ($($(#[$derive:meta])* $name:ident for $live:path {
        $($(#[$note:meta])* $field:ident: $type:ty),* $(,)?
        $(; optional $($more:ident: $more_type:ty),* $(,)?)?
    })*) => {$(
        $(#[$derive])*
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$note])* $field: $type,)*
            $($(#[serde(default, skip_serializing_if = "Optional::is_default")] $more: $more_type,)*)?
        }

        impl Stored<$live> for $name {
            fn restore(self) -> $live {
                $live { $($field: self.$field.restore(),)* $($($more: self.$more.restore(),)*)? }
            }
            fn store(live: &$live) -> Self {
                Self { $($field: Stored::store(&live.$field),)* $($($more: Stored::store(&live.$more),)*)? }
            }
        }
    )*};
}

/// Declares stored enums whose variants have the names of the live ones, and at most one value.
macro_rules! enums {
    ($($(#[$note:meta])* $name:ident for $live:path {
        $($(#[$alias:meta])* $variant:ident $(($value:ident: $type:ty))?),* $(,)?
    })*) => {$(
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$note])*
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($(#[$alias])* $variant $(($type))?),* }

        impl Stored<$live> for $name {
            fn restore(self) -> $live {
                use $live as Live;
                match self { $(Self::$variant $(($value))? => Live::$variant $(($value.restore()))?),* }
            }
            fn store(live: &$live) -> Self {
                use $live as Live;
                match live { $(Live::$variant $(($value))? => Self::$variant $((Stored::store($value)))?),* }
            }
        }
    )*};
}

pub(super) use {enums, structs};

pub trait Optional {
    fn is_default(&self) -> bool;
}

impl<T: serde::Serialize + Default> Optional for T {
    fn is_default(&self) -> bool {
        serde_json::to_vec(self).ok() == serde_json::to_vec(&T::default()).ok()
    }
}
