// Arrow's header must define the C structures, with the constants that its other headers use.
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

#include <arrow/io/memory.h>
#include <parquet/exception.h>
#include "io/arrow_file.h"

namespace rankstream::io {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using Take = std::function<bool(const ArrowArray&)>;

void check(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok()) throw ArrowFile::Failure(status.message());
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

// Arrow's own allocator keeps what is freed, which a memory limit could not allow for.
arrow::MemoryPool* pool_for(const ArrowFile::Input& input) {
  return input.thrifty ? arrow::system_memory_pool() : arrow::default_memory_pool();
}

class InputFile final : public arrow::io::RandomAccessFile {
 public:
  explicit InputFile(ArrowFile::Input input) : input_(std::move(input)) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Result<std::int64_t> GetSize() override { return size(); }

  arrow::Status Seek(std::int64_t position) override {
    position_ = std::clamp<std::int64_t>(position, 0, size());
    return arrow::Status::OK();
  }

  arrow::Result<std::int64_t> Read(std::int64_t count, void* out) override {
    count = available(count);
    try {
      input_.read_at(static_cast<std::size_t>(position_),
                     {static_cast<char*>(out), static_cast<std::size_t>(count)});
    } catch (const std::exception& failure) {
      return arrow::Status::IOError(failure.what());
    }
    position_ += count;
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t count) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(available(count), pool_for(input_)));
    ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
    return buffer;
  }

 private:
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(input_.size); }
  [[nodiscard]] std::int64_t available(std::int64_t count) const {
    return std::clamp<std::int64_t>(count, 0, size() - position_);
  }

  ArrowFile::Input input_;
  std::int64_t position_ = 0;
};

std::shared_ptr<arrow::io::RandomAccessFile> open_input(const ArrowFile::Input& input) {
  if (input.whole.empty()) return std::make_shared<InputFile>(input);
  return std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(input.whole));
}

// The next batch is decoded while `take` has this one. Offsets in a file cannot be trusted.
void deliver(arrow::RecordBatchReader& reader, bool thrifty, const Take& take) {
  const auto start_next = [&] {
    return std::async(thrifty ? std::launch::deferred : std::launch::async, [&] {
      Batch batch = checked(reader.Next());
      if (batch) check(batch->ValidateFull());
      return batch;
    });
  };
  std::future<Batch> next = start_next();
  while (const Batch batch = next.get()) {
    Released<ArrowArray> array;
    check(arrow::ExportRecordBatch(*batch, &array));
    next = start_next();
    if (!take(array)) return;
  }
}

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) add_leaves(child, leaves);
}

class ParquetFile final : public ArrowFile {
 public:
  explicit ParquetFile(Input input) : input_(std::move(input)) {
    parquet::ArrowReaderProperties properties(!input_.thrifty);
    properties.set_pre_buffer(false);
    // In nanoseconds, Spark's timestamps would wrap outside the years 1677 to 2262.
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    open(properties);
    for (const parquet::arrow::SchemaField& field : reader_->manifest().schema_fields) {
      packed_.push_back(field.is_leaf() && arrow::is_base_binary_like(field.field->type()->id()) &&
                        is_all_codes(field.column_index));
      if (packed_.back()) properties.set_read_dictionary(field.column_index, true);
    }
    if (std::ranges::count(packed_, true) > 0) open(properties);
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      const auto chunks = metadata_->RowGroup(group);
      for (int leaf = 0; leaf < chunks->num_columns(); ++leaf)
        values_ += static_cast<std::size_t>(chunks->ColumnChunk(leaf)->num_values());
    }
  }

  void get_schema(ArrowSchema& out) override {
    std::shared_ptr<arrow::Schema> schema;
    check(reader_->GetSchema(&schema));
    arrow::FieldVector fields = schema->fields();
    // Arrow gives these two of Parquet's types as bare bytes.
    for (std::size_t j = 0; j < fields.size(); ++j) {
      const parquet::arrow::SchemaField& field = reader_->manifest().schema_fields.at(j);
      if (!field.is_leaf() || fields[j]->type()->id() != arrow::Type::FIXED_SIZE_BINARY) continue;
      const auto& type = metadata_->schema()->Column(field.column_index)->logical_type();
      if (!type->is_UUID() && !type->is_interval()) continue;
      fields[j] = fields[j]->WithMetadata(arrow::key_value_metadata(
          {"ARROW:extension:name"}, {type->is_UUID() ? "arrow.uuid" : "parquet.interval"}));
    }
    check(arrow::ExportSchema(arrow::Schema(fields, schema->metadata()), &out));
  }

  [[nodiscard]] std::size_t rows() const override {
    return static_cast<std::size_t>(metadata_->num_rows());
  }
  [[nodiscard]] std::size_t values() const override { return values_; }
  [[nodiscard]] bool is_packed_text(std::size_t column) const override {
    return packed_.at(column);
  }

  void scan(const std::vector<int>& columns, const Take& take) override {
    std::vector<int> leaves;
    for (const int column : columns)
      add_leaves(reader_->manifest().schema_fields.at(static_cast<std::size_t>(column)), leaves);
    std::vector<int> groups(static_cast<std::size_t>(metadata_->num_row_groups()));
    std::iota(groups.begin(), groups.end(), 0);
    const std::size_t width = values_ / std::max<std::size_t>(rows(), 1) + 1;
    const std::size_t cells = input_.thrifty ? 1U << 16U : 1U << 21U;
    reader_->set_batch_size(
        static_cast<std::int64_t>(std::clamp<std::size_t>(cells / width, 64, cells / 32)));
    deliver(*checked(reader_->GetRecordBatchReader(groups, leaves)), input_.thrifty, take);
  }

 private:
  void open(const parquet::ArrowReaderProperties& properties) {
    parquet::ReaderProperties pages(pool_for(input_));
    if (input_.whole.empty()) pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(open_input(input_), pages, metadata_));
    reader_ = checked(builder.memory_pool(pool_for(input_))->properties(properties)->Build());
    metadata_ = reader_->parquet_reader()->metadata();
  }

  // Codes are quicker to read than the texts they stand for, and a long text is held only once.
  [[nodiscard]] bool is_all_codes(int leaf) const {
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      const auto chunk = metadata_->RowGroup(group)->ColumnChunk(leaf);
      const auto spells_out = [](const parquet::PageEncodingStats& pages) {
        return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
               pages.encoding == parquet::Encoding::PLAIN;
      };
      if (!chunk->has_dictionary_page() || std::ranges::any_of(chunk->encoding_stats(), spells_out))
        return false;
    }
    return true;
  }

  Input input_;
  std::vector<bool> packed_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::size_t values_ = 0;
};

class IpcFile final : public ArrowFile {
 public:
  explicit IpcFile(Input input) : input_(std::move(input)) {}

  void get_schema(ArrowSchema& out) override {
    check(arrow::ExportSchema(*open({})->schema(), &out));
  }
  [[nodiscard]] std::size_t rows() const override { return 0; }
  [[nodiscard]] std::size_t values() const override { return 0; }

  void scan(const std::vector<int>& columns, const Take& take) override {
    deliver(*open(columns), input_.thrifty, take);
  }

 private:
  [[nodiscard]] std::shared_ptr<arrow::RecordBatchReader> open(
      const std::vector<int>& columns) const {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = pool_for(input_);
    options.use_threads = !input_.thrifty;
    options.included_fields = columns;
    const auto file =
        std::make_shared<InputFile>(input_);  // Checked offsets must not change later.
    if (input_.format == Format::stream)
      return checked(arrow::ipc::RecordBatchStreamReader::Open(file, options));
    const auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(file, options));
    auto batches =
        arrow::MakeFunctionIterator([reader, done = 0]() mutable -> arrow::Result<Batch> {
          if (done == reader->num_record_batches()) return Batch();
          return reader->ReadRecordBatch(done++);
        });
    return checked(
        arrow::RecordBatchReader::MakeFromIterator(std::move(batches), reader->schema()));
  }

  Input input_;
};

}  // namespace
}  // namespace rankstream::io

rankstream::io::ArrowFile* rankstream_open_arrow(const rankstream::io::ArrowFile::Input* input) {
  using rankstream::io::ArrowFile;
  if (input->format != ArrowFile::Format::parquet) return new rankstream::io::IpcFile(*input);
  try {
    return new rankstream::io::ParquetFile(*input);
  } catch (const parquet::ParquetException& failure) {
    throw ArrowFile::Failure(failure.what());
  }
}
