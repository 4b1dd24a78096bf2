/* How libtorch reads a TorchScript file, so that we learn where each weight lies in it. */
#pragma once

#include "ir/engines/shim/shim.h"

#include <caffe2/serialize/read_adapter_interface.h>

#include <cstring>
#include <fcntl.h>
#include <optional>
#include <set>
#include <sys/stat.h>
#include <unistd.h>

namespace shim
{

/* Notes which bytes of the file go into which buffer, and puts off those that nothing needs. */
class FileReader : public caffe2::serialize::ReadAdapterInterface
{
      public:
	explicit FileReader(const literal &request)
	    : fd(open(text(field(request, "file")).c_str(), O_RDONLY | O_CLOEXEC))
	{
		if (fd < 0 || fstat(fd, &status) < 0)
			fail("libtorch cannot open the file: ", strerror(errno));
		for (const literal &span : items(field(request, "unneeded")))
			unneeded.emplace(items(span).at(0).integer, items(span).at(1).integer);
	}

	~FileReader() override
	{
		close(fd);
	}

	std::string identity() const
	{
		return c10::str(status.st_dev, " ", status.st_ino, " ", status.st_size, " ",
				status.st_mtim.tv_sec, " ", status.st_mtim.tv_nsec);
	}

	size_t size() const override
	{
		return status.st_size;
	}

	size_t read(uint64_t offset, void *buffer, size_t size, const char *) const override
	{
		bool put_off = unneeded.count({ offset, size });

		spans[buffer] = { offset, size, put_off };
		return put_off ? size : read_now(offset, buffer, size);
	}

	/* Where the tensor's elements lie packed in the file. */
	std::optional<uint64_t> place(const at::Tensor &value) const
	{
		const Span *span = span_of(value);

		if (!span || !value.is_contiguous() || value.is_conj() || value.is_neg())
			return {};
		uint64_t start = value.storage_offset() * value.element_size();

		if (start > span->size || value.nbytes() > span->size - start ||
		    (!span->put_off &&
		     !holds(span->offset + start, value.data_ptr(), value.nbytes())))
			return {};
		return span->offset + start;
	}

	/* Reads its storage, if that was put off. */
	void complete(const at::Tensor &value)
	{
		Span *span = span_of(value);

		/* libtorch believes the pickle. Only a storage that was computed can be resized. */
		if (value.defined() && value.has_storage() && !value.storage().resizable() &&
		    (span ? span->size < value.storage().nbytes() &&
				     lies_in(*span, buffer_of(value))
			  : value.numel() && !buffer_of(value)))
			fail("the file is damaged: a tensor is larger than the data stored for it");
		if (span && std::exchange(span->put_off, false) &&
		    read_now(span->offset, buffer_of(value), span->size) != span->size)
			fail("the file is too short for its weights");
	}

      private:
	struct Span {
		uint64_t offset;
		size_t size;
		bool put_off;
	};

	static void *buffer_of(const at::Tensor &value)
	{
		return value.defined() && value.has_storage() ? value.storage().data_ptr().get()
							      : nullptr;
	}

	Span *span_of(const at::Tensor &value) const
	{
		auto found = spans.find(buffer_of(value));

		return found == spans.end() ? nullptr : &found->second;
	}

	size_t read_now(uint64_t offset, void *buffer, size_t size) const
	{
		size_t done = 0;

		for (ssize_t got = 1; done < size && got > 0; done += std::max<ssize_t>(got, 0))
			got = pread(fd, static_cast<char *>(buffer) + done, size - done,
				    offset + done);
		return done;
	}

	/* The file's own code may have changed a buffer, and an address may be used again. */
	bool holds(uint64_t offset, const void *data, size_t length) const
	{
		const char *bytes = static_cast<const char *>(data);
		char piece[1 << 16];

		for (size_t at = 0; at < length; at += sizeof(piece)) {
			size_t size = std::min(sizeof(piece), length - at);

			if (read_now(offset + at, piece, size) != size ||
			    memcmp(piece, bytes + at, size) != 0)
				return false;
		}
		return true;
	}

	/* Compressed bytes pass through a buffer whose address a storage may get later. */
	bool lies_in(const Span &span, const void *buffer) const
	{
		return span.put_off || holds(span.offset, buffer, span.size);
	}

	int fd;
	struct stat status;
	std::set<std::pair<uint64_t, uint64_t>> unneeded;
	mutable std::unordered_map<void *, Span> spans;
};

} // namespace shim
