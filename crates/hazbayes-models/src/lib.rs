//! Hazard models.
