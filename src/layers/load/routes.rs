//! `routes.yaml`.

use std::str::FromStr;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    files::{Files, Listing},
    routing::{self, Dependency, DocumentId, Globs},
};
use crate::{
    base::{
        diagnostic::Diagnostics,
        text::{
            data::{self, Invalid, MapOr, OneOrMore, Spanned, Text, Words},
            yaml::Yaml,
        },
    },
    layers::version,
    model::{Route, Routes, Routing, Zone},
};

pub(crate) const FILES: [&str; 2] = ["routes.yaml", "routes.yml"];

#[derive(Deserialize, JsonSchema)]
pub(crate) struct RoutesKeys {
    /// The globs of each zone
    zones: Option<IndexMap<String, Option<MapOr<ZoneKeys, Globs>>>>,
    /// Routes for documents that this layer cannot edit
    routes: Option<Vec<RouteKeys>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ZoneKeys {
    /// Its globs
    paths: Option<Globs>,
    /// Among equally narrow zones, the lower wins
    priority: Option<Priority>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RouteKeys {
    /// The id of a document
    doc: Spanned<DocumentId>,
    /// Globs from the top of the place
    paths: Option<Globs>,
    /// Topics by which a request can ask for it
    tags: Option<Words>,
    /// The zones that it governs
    zones: Option<OneOrMore<Text>>,
    /// The kinds of work that call for it
    commands: Option<OneOrMore<Text>>,
    /// The ids of the documents that it needs
    depends_on: Option<OneOrMore<Dependency>>,
    /// Among equally narrow routes, the lower comes first. By default, 100
    priority: Option<Priority>,
    /// Takes away the routes that are listed, or the whole document if none is
    #[serde(default)]
    suppress: bool,
}

pub(super) fn load(files: &Files<'_>, top: &Listing, found: &mut Diagnostics) -> Option<Routes> {
    let entry = top.named(&FILES, found)?;
    let file = found.keep(files.text(entry))?;
    let yaml = found.keep(Yaml::parse(&file))?;
    let keys = yaml.fields().and_then(|mut fields| {
        version::check(&mut fields, "routes")?;
        let keys = fields.read::<RoutesKeys>();
        fields.deny_unknown();
        keys
    });
    found.extend(yaml.into_diagnostics());
    let RoutesKeys { zones, routes } = keys?;
    Some(Routes {
        origin: files.origin(entry),
        file,
        zones: zones.into_iter().flatten().map(|(name, keys)| zone(name, keys)).collect(),
        entries: routes.into_iter().flatten().map(route).collect(),
    })
}

fn zone(name: String, keys: Option<MapOr<ZoneKeys, Globs>>) -> Zone {
    let (paths, priority) = match keys {
        Some(MapOr::Map(ZoneKeys { paths, priority })) => (paths, priority),
        Some(MapOr::Short(paths)) => (Some(paths), None),
        None => (None, None),
    };
    Zone { name, paths: paths.unwrap_or_default().0, priority: priority.map(|it| it.0) }
}

fn route(keys: RouteKeys) -> Route {
    let mut routing = Routing { priority: keys.priority.map(|it| it.0), ..Routing::default() };
    routing::extend(&mut routing, keys.zones, keys.commands, keys.depends_on);
    Route {
        doc: keys.doc.value.0,
        span: keys.doc.span,
        paths: keys.paths.unwrap_or_default().0,
        tags: keys.tags.unwrap_or_default().0,
        routing,
        suppresses: keys.suppress,
    }
}

struct Priority(i64);

impl FromStr for Priority {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let hint = "the default is 100, and a lower one comes first";
        text.parse().map(Self).map_err(|_| Invalid::new("`priority` must be a whole number", hint))
    }
}

data::scalar!(Priority, { "type": "integer" });
