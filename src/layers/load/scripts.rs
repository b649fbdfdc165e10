//! `scripts/`, the programs that a layer's hooks and servers run.

use super::files::{Files, Listing};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics},
        text::name,
    },
    model::{Asset, Items},
};

const FOLDER: &str = "scripts";

/// The files of the folder, if a hook or a server among `items` names `{{scripts}}`. Otherwise the
/// folder is not read, since an org's repository may have one for its own tooling.
pub(super) fn load(
    files: &Files<'_>,
    top: &Listing,
    items: &Items,
    found: &mut Diagnostics,
) -> Vec<Asset> {
    let Some(user) = items.script_users().next() else { return Vec::new() };
    let mut scripts = Vec::new();
    if let Some(folder) = top.named(&[FOLDER], found) {
        files.also_holds(&folder.path);
        let entries = files.list_if_folder(folder, found).into_entries();
        for entry in files.walk(entries.into_iter(), found) {
            let path = name::below(&entry.path, &folder.path).unwrap_or(&entry.path);
            scripts.extend(found.keep(super::skill::asset(files, &entry, path)));
        }
    }
    if scripts.is_empty() {
        let message = "this names `{{scripts}}`, and its layer has no file in a folder `scripts/`";
        let hint = format!("put the script in `{}{FOLDER}/`", user.layer.prefix);
        found.push(Diagnostic::new(Code::MissingFile, message).in_file(user).with_hint(hint));
    }
    scripts
}
