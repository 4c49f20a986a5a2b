/*
 * buffer.h
 *		Reused memory that grows, and unlike a StringInfo may pass 1 GB.
 */
#ifndef HASHPART_BUFFER_H
#define HASHPART_BUFFER_H

typedef struct HpBuffer
{
	MemoryContext context;
	char *data;
	Size size;
} HpBuffer;

/* An empty buffer that will allocate in the current context. */
static inline HpBuffer
hp_buffer(void)
{
	return (HpBuffer){CurrentMemoryContext, NULL, 0};
}

/* Return at least "size" bytes.  What the buffer held is kept. */
static inline void *
hp_buffer_reserve(HpBuffer *buffer, Size size)
{
	if (unlikely(buffer->data == NULL || size > buffer->size))
	{
		size = Max(size, buffer->size + buffer->size / 2);
		buffer->data = buffer->data == NULL ?
						   MemoryContextAllocHuge(buffer->context, size) :
						   repalloc_huge(buffer->data, size);
		buffer->size = size;
	}
	return buffer->data;
}

#endif /* HASHPART_BUFFER_H */
