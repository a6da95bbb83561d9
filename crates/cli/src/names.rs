//! Short lists of names, for messages and captions.

/// The first few names, and an ellipsis if there are more.
pub fn some_of(names: impl Iterator<Item = impl Into<String>>) -> String {
    const SHOWN: usize = 8;
    names
        .zip(0..=SHOWN)
        .map(|(name, index)| if index < SHOWN { name.into() } else { "...".to_owned() })
        .collect::<Vec<_>>()
        .join(", ")
}

/// The end of a message about a name that was not found.
pub fn choices<'a>(names: impl Iterator<Item = &'a str>) -> String {
    Some(some_of(names)).filter(|list| !list.is_empty()).map(|list| format!(" (there are: {list})")).unwrap_or_default()
}
