#include "core/io/image/exr_codec.h"

#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputFile.h>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace
{

class memory_stream : public Imf::IStream
{
  public:
    memory_stream(const uint8_t *start, size_t count) : IStream("memory"), data(start), size(count) {}
    uint64_t tellg() override { return at; }
    void seekg(uint64_t to) override { at = to; }

    bool read(char *out, int count) override
    {
        if (count < 0 || at > size || static_cast<uint64_t>(count) > size - at)
            throw std::out_of_range("cut short");
        memcpy(out, data + at, static_cast<size_t>(count));
        at += static_cast<uint64_t>(count);
        return at < size;
    }

  private:
    const uint8_t *data;
    uint64_t size, at = 0;
};

} // namespace

struct exr_codec {
    memory_stream stream;
    Imf::InputFile file;
    exr_codec(const uint8_t *data, size_t size) : stream(data, size), file(stream, 0 /* threads */) {}
};

exr_codec *exr_codec_open(const uint8_t *data, size_t size, const char *const channels[3], float *row)
{
    try {
        auto c = std::make_unique<exr_codec>(data, size);
        intptr_t left = c->file.header().dataWindow().min.x, stride = 3 * sizeof(float);
        Imf::FrameBuffer buffer;
        for (int k = 0; k < 3; k++) {
            /* A slice starts at column 0, which need not be in the picture. Every row lands in one place. */
            char *origin = reinterpret_cast<char *>(reinterpret_cast<intptr_t>(row + k) - left * stride);
            buffer.insert(channels[k], Imf::Slice(Imf::FLOAT, origin, static_cast<size_t>(stride), 0));
        }
        c->file.setFrameBuffer(buffer);
        return c.release();
    } catch (const std::exception &) {
        return nullptr;
    }
}

bool exr_codec_read(exr_codec *c, int y)
{
    try {
        c->file.readPixels(c->file.header().dataWindow().min.y + y);
        return true;
    } catch (const std::exception &) {
        return false;
    }
}

void exr_codec_close(exr_codec *c) { delete c; }
