//! Sheerleg's optimization passes and scheduler.
