#include "common/base/deflate.h"

#include "common/base/memory.h"

#include <libdeflate.h>

#define LEVEL 3 // Higher ones take much longer to save a twentieth.

uint8_t *deflate_whole(enum deflate_format format, const void *data, size_t size, size_t *ret_size)
{
	struct libdeflate_compressor *deflater = xchecked(libdeflate_alloc_compressor(LEVEL));
	size_t room = libdeflate_gzip_compress_bound(deflater, size); // zlib's is smaller.
	uint8_t *packed = xreallocarray(NULL, room, 1);

	*ret_size = format == DEFLATE_GZIP
			    ? libdeflate_gzip_compress(deflater, data, size, packed, room)
			    : libdeflate_zlib_compress(deflater, data, size, packed, room);
	libdeflate_free_compressor(deflater);
	return xreallocarray(packed, *ret_size, 1);
}
