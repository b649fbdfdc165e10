//! Edits of zones, which all go into the repo layer's `routes.yaml`.

use serde::Serialize;
use serde_json::Value;

use super::{
    change::check_glob,
    editor::{Editor, to_value},
    invalid, not_found, refused,
    routing::listed,
};
use crate::{
    base::{diagnostic::Result, text::yaml::Edit},
    select::route::DEFAULT_PRIORITY,
};

/// The long form of a zone in `routes.yaml`. The short form is only its list of globs.
#[derive(Serialize)]
struct RankedZone<'a, Glob> {
    priority: i64,
    paths: &'a [Glob],
}

impl Editor<'_> {
    /// Removes the glob `old` from a zone and adds the glob `new`. With neither, removes every
    /// glob.
    pub(super) fn edit_zone(
        &mut self,
        zone: &str,
        old: Option<&str>,
        new: Option<&String>,
        priority: Option<i64>,
    ) -> Result<()> {
        new.map(|new| check_glob(new)).transpose()?;
        if zone.trim().is_empty() {
            return Err(invalid("`layer_name` is empty", "name the zone"));
        }
        let file = self.routes_file();
        // The YAML editor matches keys in any letter case, but zone names are case-sensitive. So it
        // would edit the wrong zone.
        let zones = self.value_at(&file, &["zones"])?;
        let mut names = zones.as_object().into_iter().flat_map(|zones| zones.keys());
        if let Some(other) = names.find(|other| *other != zone && other.eq_ignore_ascii_case(zone))
        {
            return Err(refused(
                format!("the zones `{zone}` and `{other}` differ only in letter case"),
                "write the name as `routes.yaml` has it, or choose another",
            ));
        }
        let upstream = self
            .routes()
            .filter(|routes| !routes.origin.layer.id.is_repo())
            .flat_map(|routes| &routes.zones)
            .filter(|other| other.name == zone)
            .last();
        let mut written = self.value_at(&file, &["zones", zone])?;
        if written.is_null() && (upstream.is_some() || priority.is_some()) {
            // The repo layer's zone replaces the org's as a whole, so it starts as a copy of that.
            let paths = upstream.map_or(&[][..], |zone| &zone.paths);
            written = match priority.or(upstream.and_then(|zone| zone.priority)) {
                None | Some(DEFAULT_PRIORITY) => to_value(&paths),
                Some(priority) => to_value(&RankedZone { priority, paths }),
            };
            self.edit(&file, &["zones", zone], &Edit::Set(written.clone()))?;
        } else if let Some(priority) = priority.filter(|&priority| {
            priority != written["priority"].as_i64().unwrap_or(DEFAULT_PRIORITY)
        }) {
            if written.is_object() {
                self.edit(&file, &["zones", zone, "priority"], &Edit::Set(priority.into()))?;
            } else {
                written = to_value(&RankedZone { priority, paths: &listed(&written) });
                self.edit(&file, &["zones", zone], &Edit::Set(written.clone()))?;
            }
        }
        let (zone_path, long_form_path) = (["zones", zone], ["zones", zone, "paths"]);
        let path: &[&str] = if written.is_object() { &long_form_path } else { &zone_path };
        let globs = self.value_at(&file, path)?;
        if let Some(new) = new.filter(|new| !listed(&globs).contains(&new.as_str())) {
            self.append_values(&file, path, std::slice::from_ref(new))?;
        }
        let left = match old {
            Some(old) if new.is_some_and(|new| new == old) => return Ok(()),
            Some(old) => self.remove_value(&file, path, old)?,
            None if new.is_some() => return Ok(()),
            None if listed(&globs).is_empty() => None,
            None => Some(0),
        };
        match left {
            None => Err(not_found("such glob in the zone", zone, "see `zones` in `routes.yaml`")),
            // Without an empty list in its place, the org's zone would apply again.
            Some(0) if upstream.is_some() => {
                self.edit(&file, path, &Edit::Set(Value::Array(Vec::new())))
            }
            Some(0) => self.edit(&file, &zone_path, &Edit::Remove),
            Some(_) => Ok(()),
        }
    }
}
