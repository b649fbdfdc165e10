//! Tests of saved_forms.
