#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <functional>
#include <optional>
#include <system_error>

namespace tapegrad::detail {
namespace {

namespace fs = std::filesystem;

constexpr int most_links = 40;
constexpr std::string_view own_descriptors = "/proc/self/fd";

/// The descriptor of this process that `path` stands for, as /dev/fd/1 does.
std::optional<int> descriptor_at(const fs::path& path) {
  std::error_code ignored;
  if (!fs::equivalent(path.parent_path(), own_descriptors, ignored)) return {};
  const std::string name = path.filename();
  int number = -1;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number;
}

bool is_name_of(const fs::path& name, int descriptor) {
  struct stat named{};
  struct stat opened{};
  return lstat(name.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 && named.st_dev == opened.st_dev &&
         named.st_ino == opened.st_ino;
}

/// A writer keeps its temporary file locked, so one that can be locked was left by a process that died.
bool remove_if_abandoned(const fs::path& name) {
  const int descriptor = open(name.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool removed =
      flock(descriptor, LOCK_EX | LOCK_NB) == 0 && is_name_of(name, descriptor) && unlink(name.c_str()) == 0;
  close(descriptor);
  return removed;
}

/// False only if another holds the lock: some file systems have none, and nothing is ever taken for abandoned there.
bool lock(int descriptor) { return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

std::string_view way_out_of(int error) {
  switch (error) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return "Free some space, or write elsewhere.";
    case ENOENT:
      return "Make its folder first.";
    case EACCES:
    case EPERM:
    case EROFS:
      return "Check the permissions of the file and its folder.";
    default:
      return "Check the path.";
  }
}

/// Some file systems have nothing to synchronize, and say so with an error.
bool synchronize(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP; }

}  // namespace

AtomicFile::Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

AtomicFile::TemporaryName::~TemporaryName() {
  if (!path.empty()) unlink(path.c_str());
}

AtomicFile::AtomicFile(std::string_view op, const fs::path& path, Options options) : op_(op), name_(path.string()) {
  if (options.dash == Dash::standard_stream && path == "-") {
    name_ = "standard output";
    in_place_ = Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    check(bool(in_place_));
  } else {
    open_target(path);
  }
  if (in_place_ && options.rewritable) {
    std::error_code error;
    const fs::path folder = fs::temp_directory_path(error);
    if (error) refuse("there is no temporary folder to collect it in: ", error.message(), ". Check TMPDIR.");
    open_temporary(folder, 0600);
  }
}

void AtomicFile::open_target(const fs::path& path) {
  std::error_code error;
  target_ = fs::absolute(path, error);
  if (error) refuse("cannot be written: ", error.message(), ". Check the path.");
  for (int links = 0; links < most_links && fs::is_symlink(target_, error); ++links) {
    if (const std::optional<int> number = descriptor_at(target_)) {
      // Opening it again would lose the position in a file to which the shell redirects it.
      in_place_ = Descriptor(fcntl(*number, F_DUPFD_CLOEXEC, 0));
      return check(bool(in_place_));
    }
    target_ = target_.parent_path() / fs::read_symlink(target_, error);
  }

  struct stat status{};
  if (stat(target_.c_str(), &status) != 0) {
    check(errno == ENOENT);
    return open_temporary(target_.parent_path(), 0666);
  }
  if (!S_ISREG(status.st_mode)) {
    in_place_ = Descriptor(open(target_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
    return check(bool(in_place_));
  }
  // A rename would replace a file that is marked read-only.
  check(faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) == 0);
  open_temporary(target_.parent_path(), status.st_mode & 0777U);
  // This restores what the umask took away, on file systems that have permissions.
  static_cast<void>(fchmod(temporary_.number(), status.st_mode & 0777U));
}

void AtomicFile::open_temporary(const fs::path& folder, unsigned permissions) {
  // A file without a name vanishes even if the process is killed. Not every file system has them.
  if (std::error_code ignored; fs::exists(own_descriptors, ignored)) {
    temporary_ = Descriptor(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, permissions));
    if (temporary_ && lock(temporary_.number())) return;
  }
  name_temporary(folder, [&](const fs::path& name) {
    Descriptor created(open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, permissions));
    if (!created) return false;
    // Until it is locked, another writer may take it for abandoned.
    const bool is_ours = lock(created.number()) && is_name_of(name, created.number());
    if (is_ours) temporary_ = std::move(created);
    errno = EEXIST;
    return is_ours;
  });
}

void AtomicFile::name_temporary(const fs::path& folder, const std::function<bool(const fs::path&)>& create) {
  // Every writer of a target tries the same names, and so comes upon what a killed one left.
  const std::size_t target = std::hash<std::string>()(target_.filename().native());
  for (int number = 0; temporary_name_.path.empty();) {
    fs::path name = folder / message(".tapegrad-", target, "-", number, ".tmp");
    if (create(name)) {
      temporary_name_.path = std::move(name);
    } else {
      check(errno == EEXIST);
      if (!remove_if_abandoned(name)) ++number;
    }
  }
}

void AtomicFile::write(std::string_view bytes) {
  check_open();
  write_to(temporary_ ? temporary_ : in_place_, bytes);
}

void AtomicFile::rewrite_start(std::string_view bytes) {
  check_open();
  check(lseek(temporary_.number(), 0, SEEK_SET) == 0);
  write_to(temporary_, bytes);
  check(lseek(temporary_.number(), 0, SEEK_END) >= 0);
}

void AtomicFile::finish() {
  if (stage_ == Stage::finished || stage_ == Stage::committed) return;
  check_open();
  if (in_place_) {
    if (temporary_) pass_on_temporary();
  } else {
    check(synchronize(temporary_.number()));
    if (temporary_name_.path.empty()) {
      const std::string nameless = message(own_descriptors, "/", temporary_.number());
      name_temporary(target_.parent_path(), [&](const fs::path& name) {
        return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
      });
    }
  }
  stage_ = Stage::finished;
}

void AtomicFile::commit() {
  finish();
  if (stage_ == Stage::committed) return;
  if (in_place_) {
    in_place_ = Descriptor();
    if (!temporary_name_.path.empty()) unlink(std::exchange(temporary_name_.path, {}).c_str());
  } else {
    // Where locks do not reach across machines, the name may have passed to another writer's unfinished file.
    if (!is_name_of(temporary_name_.path, temporary_.number())) {
      temporary_name_.path.clear();
      stage_ = Stage::broken;
      refuse("cannot be written: its temporary file was removed. Let one process write it at a time.");
    }
    check(std::rename(temporary_name_.path.c_str(), target_.c_str()) == 0);
    temporary_name_.path.clear();
    // A folder that may be written but not read cannot be synchronized.
    const Descriptor folder(open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    check(!folder || synchronize(folder.number()));
  }
  temporary_ = Descriptor();
  stage_ = Stage::committed;
}

void AtomicFile::check_open() const {
  if (stage_ == Stage::broken) refuse("an earlier write failed, so it is incomplete. Start again with a new writer.");
  if (stage_ != Stage::open) refuse<ValueError>("it is finished, and takes no more. Append everything first.");
}

void AtomicFile::write_to(const Descriptor& file, std::string_view bytes) {
  // What the program has printed comes first, should this be the same stream.
  if (&file == &in_place_) static_cast<void>(std::fflush(stdout));
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.number(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd wanted{file.number(), POLLOUT, 0};
      poll(&wanted, 1, -1);
    } else {
      check(errno == EINTR);
    }
  }
}

void AtomicFile::pass_on_temporary() {
  std::string piece(std::size_t{1} << 16, '\0');
  for (off_t done = 0;;) {
    const ssize_t count = pread(temporary_.number(), piece.data(), piece.size(), done);
    check(count >= 0);
    if (count == 0) return;
    write_to(in_place_, {piece.data(), static_cast<std::size_t>(count)});
    done += count;
  }
}

void AtomicFile::check(bool succeeded) {
  if (succeeded) return;
  const int error = errno;
  stage_ = Stage::broken;
  refuse("cannot be written: ", std::generic_category().message(error), ". ", way_out_of(error));
}

}  // namespace tapegrad::detail
