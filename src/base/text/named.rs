//! The names of an enum's variants.

/// An enum whose variants are words in a file or a message. Deriving strum's `IntoStaticStr` and
/// `VariantArray` implements it.
pub(crate) trait Named: Copy + Into<&'static str> + strum::VariantArray {
    /// Every variant, in declaration order.
    const ALL: &[Self] = Self::VARIANTS;

    fn name(self) -> &'static str {
        self.into()
    }

    fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|variant| variant.name())
    }

    /// The variant with exactly this name.
    fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|variant| variant.name() == name)
    }
}

impl<T: Copy + Into<&'static str> + strum::VariantArray> Named for T {}
