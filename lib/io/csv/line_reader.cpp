#include "io/csv/line_reader.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>

namespace tapegrad::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t piece_size = std::size_t{1} << 16;

struct Encoding {
  std::string_view mark;
  const char* name;  // or null, for no conversion
};

constexpr std::array<Encoding, 5> encodings = {{{"\xef\xbb\xbf", nullptr},
                                                {"\xff\xfe\0\0"sv, "UTF-32LE"},
                                                {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                                {"\xff\xfe", "UTF-16LE"},
                                                {"\xfe\xff", "UTF-16BE"}}};

}  // namespace

class LineReader::Decoder {
 public:
  Decoder(const ByteReader& file, const char* encoding)
      : file_(file), encoding_(encoding), converter_(iconv_open("UTF-8", encoding)) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      file.refuse("it is in ", encoding, ", which this system's iconv lacks. Save it as UTF-8.");
    }
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { iconv_close(converter_); }

  /// The characters that `bytes` complete. One that is cut short waits for the next call.
  std::string_view decode(std::string_view bytes, bool is_last) {
    input_ += bytes;
    output_.resize(2 * input_.size());
    char* from = input_.data();
    char* to = output_.data();
    std::size_t unread = input_.size();
    std::size_t room = output_.size();
    const bool stopped = iconv(converter_, &from, &unread, &to, &room) == static_cast<std::size_t>(-1);
    if (stopped && (errno != EINVAL || is_last)) {
      file_.refuse("it begins as ", encoding_, " does, but is damaged or cut short. Save it again, as UTF-8.");
    }
    input_.erase(0, input_.size() - unread);
    return {output_.data(), to};
  }

 private:
  const ByteReader& file_;
  const char* encoding_;
  iconv_t converter_;
  std::string input_;
  std::string output_;
};

LineReader::LineReader(std::string_view op, const std::filesystem::path& path)
    : file_(op, path, Dash::standard_stream), piece_(piece_size, '\0') {
  std::string_view piece = read_piece();
  const auto encoding = std::ranges::find_if(encodings, [&](const Encoding& e) { return piece.starts_with(e.mark); });
  if (encoding != encodings.end()) {
    piece.remove_prefix(encoding->mark.size());
    if (encoding->name) decoder_ = std::make_unique<Decoder>(file_, encoding->name);
  }
  append(piece);
  check_is_text();
}

LineReader::~LineReader() = default;

std::optional<Line> LineReader::next() {
  std::size_t end = text_.find('\n', start_);
  while (end == std::string::npos && !at_end_ && text_.size() - start_ <= longest_line) {
    text_.erase(0, start_);
    dropped_ += std::exchange(start_, 0);
    const std::size_t searched = text_.size();
    append(read_piece());
    end = text_.find('\n', searched);
  }
  if (start_ == text_.size()) return {};
  const std::string_view line = std::string_view(text_).substr(start_, end - start_);
  start_ = std::min(start_ + line.size() + 1, text_.size());
  ++line_number_;
  if (line.size() > longest_line) {
    refuse_line(name(), line_number_, "a line is at most ", longest_line >> 20, " MiB long. Use a .npy file.");
  }
  return Line{line_number_, line};
}

std::optional<double> LineReader::progress() const {
  const std::optional<double> fetched = file_.progress();
  if (!fetched || start_ == text_.size()) return fetched;
  return *fetched * static_cast<double>(dropped_ + start_) / static_cast<double>(dropped_ + text_.size());
}

std::string_view LineReader::read_piece() {
  const std::size_t count = file_.read(std::as_writable_bytes(std::span(piece_)));
  at_end_ = count < piece_.size();
  return {piece_.data(), count};
}

void LineReader::append(std::string_view piece) {
  if (decoder_) piece = decoder_->decode(piece, at_end_);
  while (!piece.empty()) {
    if (after_return_ && piece.front() == '\n') piece.remove_prefix(1);
    const std::size_t length = std::min(piece.find('\r'), piece.size());
    after_return_ = length < piece.size();
    text_ += piece.substr(0, length);
    if (after_return_) text_ += '\n';
    piece.remove_prefix(length + (after_return_ ? 1 : 0));
  }
}

void LineReader::check_is_text() const {
  if (text_.starts_with("\x93NUMPY")) file_.refuse("it is a .npy file, not text. Read it as one.");
  if (text_.starts_with("PK\3\4") || text_.starts_with("\xd0\xcf\x11\xe0")) {
    file_.refuse("it is a spreadsheet or a zip archive, not text. Save it as CSV, or unpack it.");
  }
  if (text_.starts_with("version https://git-lfs")) file_.refuse("it is a Git LFS pointer. Run `git lfs pull`.");
  if (text_.find('\0') != std::string::npos) {
    file_.refuse("it has zero bytes, so it is binary, or UTF-16 without a byte-order mark. Save it as UTF-8.");
  }
}

}  // namespace tapegrad::detail
