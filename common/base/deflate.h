// Compression for the readers that know no zstd: browsers, Go's pprof and receivers of OTLP.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum deflate_format {
	DEFLATE_GZIP,
	DEFLATE_ZLIB
};

// The result is from malloc.
uint8_t *deflate_whole(enum deflate_format format, const void *data, size_t size, size_t *ret_size);
