//! `lint`: each rule, tripped and nearly tripped.
