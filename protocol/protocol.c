/*
 * protocol.c
 *		Sockets, and messages on them.
 */
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "protocol/protocol.h"

/* Two fit a socket's default buffer, so sender and receiver overlap. */
#define PACKET_BYTES ((size_t) 96 * 1024)

typedef union DescriptorSpace
{
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
} DescriptorSpace;

bool
hp_fail(HpText *reason, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason->text, sizeof(reason->text), format, arguments);
	va_end(arguments);
	return false;
}

double
hp_clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double) now.tv_sec * 1e3 + (double) now.tv_nsec / 1e6;
}

static bool
send_packet(int peer, void *packet, size_t size, int descriptor)
{
	DescriptorSpace space = {.bytes = {0}};
	struct iovec data = {packet, size};
	struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};

	if (descriptor >= 0)
	{
		message.msg_control = &space;
		message.msg_controllen = sizeof(space);
		space.header.cmsg_level = SOL_SOCKET;
		space.header.cmsg_type = SCM_RIGHTS;
		space.header.cmsg_len = CMSG_LEN(sizeof(int));
		memcpy(CMSG_DATA(&space.header), &descriptor, sizeof(int));
	}
	return sendmsg(peer, &message, MSG_DONTWAIT | MSG_NOSIGNAL) ==
		   (ssize_t) size;
}

static HpReceipt
receive_packet(int peer, struct msghdr *message, size_t *size)
{
	ssize_t received = recvmsg(peer, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	/* A reset is reported once, ahead of the peer's last words. */
	if (received < 0 && errno == ECONNRESET)
		received = recvmsg(peer, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	if (received < 0 && (errno == EAGAIN || errno == EINTR))
		return HP_NOT_YET;
	if (received <= 0)
		return HP_CLOSED;
	*size = received;
	return message->msg_flags & MSG_TRUNC ? HP_GARBLED : HP_RECEIVED;
}

static size_t
request_size(const HpRequest *request)
{
	if (hp_request_has_payload(request->kind))
		return offsetof(HpRequest, payload) + sizeof(request->payload);
	if (request->kind != HP_REQUEST_RUN)
		return offsetof(HpRequest, shape);
	return offsetof(HpRequest, shape.widths) + request->shape.ncolumns;
}

bool
hp_send_request(int peer, HpRequest *request)
{
	request->version = HP_PROTOCOL_VERSION;
	return send_packet(peer, request, request_size(request), -1);
}

bool
hp_send_reply(int peer, HpReply *reply, int descriptor)
{
	reply->version = HP_PROTOCOL_VERSION;
	return send_packet(peer, reply, sizeof(*reply), descriptor);
}

HpReceipt
hp_receive_request(int peer, HpRequest *request)
{
	struct iovec data = {request, sizeof(*request)};
	struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
	size_t size = 0;
	HpReceipt receipt;

	memset(request, 0, offsetof(HpRequest, shape.widths));
	receipt = receive_packet(peer, &message, &size);
	if (receipt == HP_RECEIVED && (request->version != HP_PROTOCOL_VERSION ||
								   size != request_size(request)))
		return HP_GARBLED;
	return receipt;
}

HpReceipt
hp_receive_reply(int peer, HpReply *reply, int *descriptor)
{
	DescriptorSpace space = {.bytes = {0}};
	struct iovec data = {reply, sizeof(*reply)};
	struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
	size_t size = 0;
	HpReceipt receipt;

	if (descriptor != NULL)
	{
		*descriptor = -1;
		message.msg_control = &space;
		message.msg_controllen = sizeof(space);
	}
	receipt = receive_packet(peer, &message, &size);
	if (descriptor != NULL && space.header.cmsg_type == SCM_RIGHTS &&
		space.header.cmsg_len >= CMSG_LEN(sizeof(int)))
		memcpy(descriptor, CMSG_DATA(&space.header), sizeof(int));
	if (receipt != HP_RECEIVED)
		return receipt;
	if (size != sizeof(*reply) || reply->version != HP_PROTOCOL_VERSION ||
		reply->grant.chunk >= HP_MAX_CHUNKS || reply->payload > HP_MAX_PAYLOAD)
		return HP_GARBLED;
	reply->text.text[sizeof(reply->text.text) - 1] = '\0';
	return HP_RECEIVED;
}

bool
hp_send_payload(int peer, const void *payload, size_t size, HpWait wait,
				void *argument)
{
	for (size_t done = 0; done < size;)
	{
		size_t part = size - done < PACKET_BYTES ? size - done : PACKET_BYTES;

		if (send_packet(peer, (char *) payload + done, part, -1))
			done += part;
		else if ((errno != EAGAIN && errno != EINTR) ||
				 !wait(argument, POLLOUT))
			return false;
	}
	return true;
}

bool
hp_receive_payload(int peer, void *payload, size_t size, HpWait wait,
				   void *argument)
{
	for (size_t done = 0; done < size;)
	{
		struct iovec data = {(char *) payload + done, size - done};
		struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
		size_t part = 0;
		HpReceipt receipt = receive_packet(peer, &message, &part);

		if (receipt == HP_RECEIVED)
			done += part;
		else if (receipt != HP_NOT_YET || !wait(argument, POLLIN))
			return false;
	}
	return true;
}

static int
open_socket(const char *path, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	if (strlen(path) >= sizeof(address->sun_path))
	{
		errno = ENAMETOOLONG;
		return -1;
	}
	memcpy(address->sun_path, path, strlen(path));
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int
abandon_socket(int descriptor)
{
	int saved_errno = errno;

	close(descriptor);
	errno = saved_errno;
	return -1;
}

int
hp_listen(const char *path)
{
	struct sockaddr_un address;
	int listener = open_socket(path, &address);

	if (listener < 0)
		return -1;
	unlink(path); /* left by a crash */
	if (bind(listener, (struct sockaddr *) &address, sizeof(address)) != 0 ||
		chmod(path, S_IRUSR | S_IWUSR) != 0 || listen(listener, SOMAXCONN) != 0)
		return abandon_socket(listener);
	return listener;
}

int
hp_connect(const char *path)
{
	struct sockaddr_un address;
	int peer = open_socket(path, &address);

	if (peer >= 0 &&
		connect(peer, (struct sockaddr *) &address, sizeof(address)) != 0)
		return abandon_socket(peer);
	return peer;
}
