//! Declaring the stored form of a live type.
//!
//! A stored type names each field itself, so a change to the live type stops the build here
//! instead of changing the format.

/// A stored form of `Live`.
pub trait Restores<Live> {
    fn restore(self) -> Live;
}

/// The stored form of `Live` in the current version.
pub trait Stores<Live> {
    fn store(live: &Live) -> Self;
}

macro_rules! as_they_are {
    ($($type:ty),*) => {$(
        impl Restores<$type> for $type {
            fn restore(self) -> Self {
                self
            }
        }
        impl Stores<$type> for $type {
            fn store(live: &Self) -> Self {
                live.clone()
            }
        }
    )*};
}

// The text of an `Idf` is part of the format.
as_they_are!(crate::input::table::Idf, bool, u8, u32, u64, usize, i64, String, (u32, u32));

/// JSON has no infinity or NaN, and whatever is saved must load.
macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Restores<$type> for $type {
            fn restore(self) -> Self {
                self
            }
        }
        impl Stores<$type> for $type {
            fn store(live: &Self) -> Self {
                if live.is_nan() { 0.0 } else { live.clamp(Self::MIN, Self::MAX) }
            }
        }
    )*};
}

floats!(f32, f64);

impl<Live, S: Restores<Live>, const N: usize> Restores<[Live; N]> for [S; N] {
    fn restore(self) -> [Live; N] {
        self.map(S::restore)
    }
}

impl<Live, S: Stores<Live>, const N: usize> Stores<[Live; N]> for [S; N] {
    fn store(live: &[Live; N]) -> Self {
        live.each_ref().map(S::store)
    }
}

impl<Live, S: Restores<Live>> Restores<Vec<Live>> for Vec<S> {
    fn restore(self) -> Vec<Live> {
        self.into_iter().map(S::restore).collect()
    }
}

impl<Live, S: Stores<Live>> Stores<Vec<Live>> for Vec<S> {
    fn store(live: &Vec<Live>) -> Self {
        live.iter().map(S::store).collect()
    }
}

impl<Live, S: Restores<Live>> Restores<Option<Live>> for Option<S> {
    fn restore(self) -> Option<Live> {
        self.map(S::restore)
    }
}

impl<Live, S: Stores<Live>> Stores<Option<Live>> for Option<S> {
    fn store(live: &Option<Live>) -> Self {
        live.as_ref().map(S::store)
    }
}

/// Declares stored structs. Their fields have the names of the live ones unless serde renames them.
///
/// `old` ones are only read. They list after `-` the stored fields that the live type lacks, and
/// after `+` the live fields that they lack, whose values may use the former. In the others, fields
/// after `optional` are left out of the file while they have their type's default.
macro_rules! structs {
    (old $($name:ident for $live:path {
        $($(#[$note:meta])* $field:ident: $type:ty),* $(,)?
    } $(- { $($gone:ident: $gone_type:ty),* })? $(+ { $($later:ident: $value:expr),* $(,)? })?)*) => {$(
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($(#[$note])* $field: $type,)* $($($gone: $gone_type,)*)? }

        impl Restores<$live> for $name {
            fn restore(self) -> $live {
                $($(let $gone = self.$gone;)*)?
                $live { $($field: self.$field.restore(),)* $($($later: $value),*)? }
            }
        }
    )*};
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

        impl Restores<$live> for $name {
            fn restore(self) -> $live {
                $live { $($field: self.$field.restore(),)* $($($more: self.$more.restore(),)*)? }
            }
        }

        impl Stores<$live> for $name {
            fn store(live: &$live) -> Self {
                Self { $($field: Stores::store(&live.$field),)* $($($more: Stores::store(&live.$more),)*)? }
            }
        }
    )*};
}

/// Declares stored enums whose variants have the names of the live ones, and at most one value.
macro_rules! enums {
    (old $($(#[$note:meta])* $name:ident for $live:path { $($variant:ident $(($value:ident: $type:ty))?),* $(,)? })*) => {$(
        #[derive(serde::Deserialize)]
        $(#[$note])*
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($variant $(($type))?),* }

        impl Restores<$live> for $name {
            fn restore(self) -> $live {
                use $live as Live;
                match self { $(Self::$variant $(($value))? => Live::$variant $(($value.restore()))?),* }
            }
        }
    )*};
    ($($(#[$note:meta])* $name:ident for $live:path { $($variant:ident $(($value:ident: $type:ty))?),* $(,)? })*) => {$(
        enums! { old #[derive(serde::Serialize)] $(#[$note])* $name for $live { $($variant $(($value: $type))?),* } }

        impl Stores<$live> for $name {
            fn store(live: &$live) -> Self {
                use $live as Live;
                match live { $(Live::$variant $(($value))? => Self::$variant $((Stores::store($value)))?),* }
            }
        }
    )*};
}

pub(super) use {enums, structs};

/// A value that a header may leave out.
pub trait Optional {
    fn is_default(&self) -> bool;
}

impl<T: serde::Serialize + Default> Optional for T {
    fn is_default(&self) -> bool {
        serde_json::to_vec(self).ok() == serde_json::to_vec(&T::default()).ok()
    }
}
