//! File reads with a size limit, and writes that survive a crash. New folders get mode 0700 and new
//! files 0600.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::fcntl::OFlag;

use super::clock::Time;
use super::fault;

/// The name prefix of a temporary file that is still being written.
pub const STAGING_PREFIX: &str = ".staging-";

/// Whether a write must survive a power cut. Logs, markers and caches need not.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Synced,
    /// Syncs the file but not its name. A power cut leaves the old file or the new one, whole.
    ContentSynced,
    Cached,
}

pub fn create_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot create {}", path.display()))
}

/// Creates a folder like [`create_folder`], and syncs the name of each folder that is new. Otherwise
/// a power cut could take the folder, with the synced files in it.
pub fn create_lasting_folder(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    create_lasting_folder(folder_of(path))?;
    create_folder(path)?;
    sync_path(folder_of(path))
}

pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Syncs a file with `fully`, falling back to a plain `fsync` and then to nothing if the file
/// system refuses. A network share refuses macOS's full sync, and some refuse to sync a folder at
/// all.
fn sync(file: &File, fully: fn(&File) -> io::Result<()>) -> io::Result<()> {
    let is_refusal = |errno| {
        [
            Errno::ENOTSUP,
            Errno::EOPNOTSUPP,
            Errno::EINVAL,
            Errno::ENOTTY,
        ]
        .contains(&errno)
    };
    fault::before_sync(file)?;
    let Err(error) = fault::full_sync().and_then(|()| fully(file)) else {
        return Ok(());
    };
    let errno = error.raw_os_error().map(Errno::from_raw);
    if !errno.is_some_and(is_refusal) {
        return Err(error);
    }
    match nix::unistd::fsync(file) {
        Err(errno) if !is_refusal(errno) => Err(errno.into()),
        _ => Ok(()),
    }
}

/// Replaces a file atomically (write, sync, rename, sync the folder), so that a reader sees either
/// the whole old file or the whole new one. An existing file keeps its permissions.
pub fn replace(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    let folder = folder_of(path);
    if durability != Durability::Cached {
        create_lasting_folder(folder)?;
    } else if !folder.is_dir() {
        create_folder(folder)?;
    }
    let write = || -> io::Result<()> {
        fault::disk_space()?;
        let mut staged = tempfile::Builder::new()
            .prefix(STAGING_PREFIX)
            .tempfile_in(folder)?;
        staged.as_file_mut().write_all(bytes)?;
        if let Ok(existing) = fs::metadata(path) {
            staged.as_file().set_permissions(existing.permissions())?;
        }
        if durability != Durability::Cached && !bytes.is_empty() {
            sync(staged.as_file(), File::sync_all)?;
        }
        staged.persist(path)?;
        if durability == Durability::Synced {
            sync(&File::open(folder)?, File::sync_all)?;
        }
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a file in place, not atomically. Use it for a file that nobody can be reading yet, or
/// that may safely be seen half written.
pub fn overwrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        fault::disk_space()?;
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(false).mode(0o600);
        // Truncating the file first would make ext4 flush it on close.
        let mut file = options.open(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Returns the file that a symlink leads to, or else the path itself.
pub fn link_target(path: &Path) -> PathBuf {
    match fs::read_link(path) {
        Ok(target) => fs::canonicalize(path).unwrap_or_else(|_| folder_of(path).join(target)),
        Err(_) => path.to_owned(),
    }
}

/// Atomically replaces a file of the user's like [`replace`], but follows a symlink, since the user
/// may keep the file behind one.
pub fn replace_through_links(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(&link_target(path), bytes, Durability::Synced)
}

/// Moves a file. The move survives a power cut only once the new folder is synced. A moved symlink
/// keeps pointing to the same file.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    create_lasting_folder(folder_of(to))?;
    if let Ok(target) = fs::read_link(from)
        && let Ok(real) = fs::canonicalize(from)
        && !is_same_file(&folder_of(to).join(target), &real)
    {
        let link = from.with_added_extension("link");
        remove(&link)?;
        std::os::unix::fs::symlink(real, &link)
            .and_then(|()| fs::rename(&link, from))
            .with_context(|| format!("cannot move the link {}", from.display()))?;
    }
    fs::rename(from, to)
        .with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

/// Syncs a file's content, or the names in a folder. A missing path is not an error.
pub fn sync_path(path: &Path) -> Result<()> {
    optional(File::open(path).and_then(|file| sync(&file, File::sync_all)))
        .with_context(|| format!("cannot sync {}", path.display()))?;
    Ok(())
}

/// Makes a file's content durable, but not its name.
pub fn sync_content(file: &File) -> io::Result<()> {
    sync(file, File::sync_data)
}

/// The files and folders that have changed, and are to be synced together, each once.
#[derive(Default)]
pub struct Unsynced(BTreeSet<PathBuf>);

impl Unsynced {
    /// Adds a file, for its content and its name.
    pub fn add_file(&mut self, file: &Path) {
        self.0.insert(file.to_owned());
        self.add_name(file);
    }

    /// Adds the folder in which `path` was created, replaced or removed.
    pub fn add_name(&mut self, path: &Path) {
        self.0.insert(folder_of(path).to_owned());
    }

    pub fn sync(&mut self) -> Result<()> {
        while let Some(path) = self.0.pop_last() {
            sync_path(&path)?;
        }
        Ok(())
    }
}

/// Opens a file for appending, creating it and its folder if need be.
pub fn open_append(path: &Path) -> Result<File> {
    open_or_create(path, OpenOptions::new().append(true))
}

/// Opens a file like [`open_append`], but for writing anywhere in it.
pub fn open_to_overwrite(path: &Path) -> Result<File> {
    open_or_create(path, OpenOptions::new().write(true))
}

fn open_or_create(path: &Path, options: &mut OpenOptions) -> Result<File> {
    options.read(true).create(true).mode(0o600);
    let open = || options.open(path);
    let mut opened = open();
    if opened
        .as_ref()
        .is_err_and(|error| error.kind() == ErrorKind::NotFound)
    {
        create_folder(folder_of(path))?;
        opened = open();
    }
    opened.with_context(|| format!("cannot open {} for writing", path.display()))
}

/// Locks the file. Returns false if another process still holds the lock after `limit`.
pub fn lock_within(file: &File, limit: Duration) -> bool {
    let start = Instant::now();
    // On a file system without locks, the caller proceeds as if it had the lock.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if start.elapsed() >= limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}

/// Appends whole lines in one write. If the file ends in a partial line, a newline is added first,
/// so that the partial line cannot corrupt the new ones.
pub fn append(path: &Path, lines: &[u8], durability: Durability) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let mut file = open_append(path)?;
    let mut write = || -> io::Result<()> {
        fault::disk_space()?;
        let length = file.metadata()?.len();
        let mut last = *b"\n";
        if length > 0 {
            file.read_exact_at(&mut last, length - 1)?;
        }
        let repair: &[u8] = if last == *b"\n" { b"" } else { b"\n" };
        file.write_all(&[repair, lines].concat())?;
        if durability != Durability::Cached {
            sync_content(&file)?;
        }
        if durability == Durability::Synced && length == 0 {
            sync(&File::open(folder_of(path))?, File::sync_all)?;
        }
        Ok(())
    };
    write().with_context(|| format!("cannot append to {}", path.display()))
}

/// Removes a file or a whole folder. Removing what is already gone succeeds.
pub fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() && !path.is_symlink() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
    optional(removed).with_context(|| format!("cannot remove {}", path.display()))?;
    Ok(())
}

/// Turns "not found" into `None` and keeps every other error.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Whether the path is a symlink whose target does not exist.
pub fn is_dangling(path: &Path) -> bool {
    path.is_symlink() && !path.exists()
}

/// Opens a regular file for reading, without blocking if the path turns out to be a FIFO.
pub fn open(path: &Path) -> Result<Option<File>> {
    let open = || {
        let file = OpenOptions::new()
            .read(true)
            .custom_flags(OFlag::O_NONBLOCK.bits())
            .open(path)?;
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(io::Error::other("not a regular file"))
        }
    };
    optional(open()).with_context(|| cannot_read(path))
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Reads a whole file, or returns `None` if it does not exist. A file larger than `limit` bytes is
/// an error, and is not read.
pub fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let Some(file) = open(path)? else {
        return Ok(None);
    };
    let length = file.metadata()?.len();
    anyhow::ensure!(
        length <= limit,
        "{} is larger than the limit of {} MiB",
        path.display(),
        limit >> 20
    );
    let mut bytes = Vec::with_capacity(length as usize + 1);
    // `take` keeps the standard library from asking for the length again.
    file.take(u64::MAX)
        .read_to_end(&mut bytes)
        .with_context(|| cannot_read(path))?;
    Ok(Some(bytes))
}

/// Reads a text file like [`read`]. The user may have saved it, so the error for invalid UTF-8 says
/// what to do.
pub fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    let Some(bytes) = read(path, limit)? else {
        return Ok(None);
    };
    match String::from_utf8(bytes) {
        Ok(text) => Ok(Some(text)),
        Err(_) => anyhow::bail!("{} is not UTF-8 text; save it as UTF-8", path.display()),
    }
}

/// Lists a folder's entries. A missing folder has none.
pub fn list(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    let listed = fs::read_dir(folder).and_then(Iterator::collect);
    let entries = optional(listed).with_context(|| cannot_read(folder))?;
    Ok(entries.unwrap_or_default())
}

/// Returns a directory entry's metadata, following a symlink. Using the entry saves the kernel a
/// path lookup.
pub fn metadata_of(entry: &fs::DirEntry) -> Option<Metadata> {
    if entry.file_type().ok()?.is_symlink() {
        fs::metadata(entry.path()).ok()
    } else {
        entry.metadata().ok()
    }
}

/// Returns a file's size, or 0 if it does not exist.
pub fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

pub fn modified(metadata: &Metadata) -> Time {
    metadata.modified().map(Time::from).unwrap_or_default()
}

/// Returns the bytes that an unprivileged process may still write on the disk that holds `path`.
pub fn free_space(path: &Path) -> Option<u64> {
    if let Some(bytes) = fault::free_space() {
        return Some(bytes);
    }
    let disk = nix::sys::statvfs::statvfs(path).ok()?;
    // The field types differ between Linux and macOS.
    u64::try_from(u128::from(disk.blocks_available()) * u128::from(disk.fragment_size())).ok()
}

/// Returns a file's modification time, or `None` if it does not exist.
pub fn modified_at(path: &Path) -> Option<Time> {
    Some(modified(&fs::metadata(path).ok()?))
}

/// Whether two paths resolve to the same existing file.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    match (fs::canonicalize(one), fs::canonicalize(other)) {
        (Ok(one), Ok(other)) => one == other,
        _ => false,
    }
}
