//! The work on folders that every way of writing a file shares.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

/// `None` in place of the error that a file is not there.
pub(super) fn if_found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// Where `path` leads, whether or not a file is there. `None` for a name of an open descriptor,
/// such as `/dev/stdout`, whose file is not ours to replace.
pub(super) fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    while !path.starts_with("/proc") && !path.starts_with("/dev/fd") {
        let Ok(link) = fs::read_link(&path) else { return Ok(Some(path)) };
        path.pop();
        path.push(link);
    }
    Ok(None)
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

pub(super) fn name_of(file: &Path) -> &OsStr {
    file.file_name().unwrap_or_default()
}

pub(super) fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// Makes the name of `file`, or its absence, durable where folders can be synced.
pub(super) fn sync_name(file: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder_of(file)).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => Ok(()),
        synced => synced,
    }
}

/// Makes a new file at `path` for what is bound for `target`, with the permissions of that if it exists.
pub(super) fn create_stand_in(path: &Path, target: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    // A rename would replace even a file that we may not write.
    let Some(existing) = if_found(OpenOptions::new().write(true).open(target))? else {
        return options.open(path);
    };
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.open(path)?;
    file.set_permissions(existing.metadata()?.permissions())?;
    Ok(file)
}
