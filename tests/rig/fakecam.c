// A fake V4L2 webcam at /dev/video42, for LD_PRELOAD.
//
// FAKECAM names a folder that holds one picture for each mode, such as YUYV-640x480 and MJPG-1280x720. While a file
// named busy, forbidden, unplugged or stalled is there, the camera is so. The mode that is started is written to
// "mode". With a file named multiplanar it lists its modes as such a device does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FAIL(code) return errno = (code), -1

enum { BUFFERS = 4, BUFFER_BYTES = 1280 * 720 * 2 };
static const unsigned formats[] = {V4L2_PIX_FMT_YUYV, V4L2_PIX_FMT_MJPEG};
static const struct v4l2_frmsize_discrete sizes[] = {{640, 480}, {1280, 720}};

static int camera = -1, queued[BUFFERS];
static unsigned format = V4L2_PIX_FMT_YUYV, size, fps = 30, sequence, picture_bytes;

static int is(const char* fault) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("FAKECAM"), fault);
  return access(path, F_OK) == 0;
}

// As on USB 2, raw video is slow at the larger size.
static unsigned top_fps(unsigned pixel_format, unsigned width) {
  return pixel_format == V4L2_PIX_FMT_YUYV && width > 640 ? 10 : 30;
}

static int start(void) {
  static char picture[BUFFER_BYTES];
  char name[64], path[4096];
  snprintf(name, sizeof name, "%.4s-%ux%u", (char*)&format, sizes[size].width, sizes[size].height);
  snprintf(path, sizeof path, "%s/%s", getenv("FAKECAM"), name);
  FILE* file = fopen(path, "rb");
  if (!file) FAIL(EIO);
  picture_bytes = fread(picture, 1, sizeof picture, file);
  fclose(file);
  for (int i = 0; i < BUFFERS; i++)
    if (pwrite(camera, picture, picture_bytes, i * BUFFER_BYTES) < 0) FAIL(EIO);
  snprintf(path, sizeof path, "%s/mode", getenv("FAKECAM"));
  file = fopen(path, "w");
  fprintf(file, "%s@%u", name, fps);
  return fclose(file);
}

static int next_frame(struct v4l2_buffer* buffer) {
  do usleep(1000000 / fps);
  while (is("stalled"));
  if (is("unplugged")) FAIL(ENODEV);
  int index = 0;
  while (index < BUFFERS && !queued[index]) index++;
  if (index == BUFFERS) FAIL(EINVAL);
  queued[index] = 0;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  buffer->index = index;
  buffer->bytesused = picture_bytes;
  buffer->flags = 0;
  buffer->sequence = sequence++;
  buffer->timestamp = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
  return 0;
}

static int answer(unsigned request, void* argument) {
  struct v4l2_buffer* buffer = argument;
  switch (request) {
    case VIDIOC_QUERYCAP: {
      struct v4l2_capability* capability = memset(argument, 0, sizeof *capability);
      strcpy((char*)capability->card, "Fake camera");
      capability->capabilities = capability->device_caps =
          (is("multiplanar") ? V4L2_CAP_VIDEO_CAPTURE_MPLANE : V4L2_CAP_VIDEO_CAPTURE) | V4L2_CAP_STREAMING;
      return 0;
    }
    case VIDIOC_ENUM_FMT: {
      struct v4l2_fmtdesc* entry = argument;
      unsigned type = is("multiplanar") ? V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE : V4L2_BUF_TYPE_VIDEO_CAPTURE;
      if (entry->index > 1 || entry->type != type) FAIL(EINVAL);
      entry->pixelformat = formats[entry->index];
      return 0;
    }
    case VIDIOC_ENUM_FRAMESIZES: {
      struct v4l2_frmsizeenum* entry = argument;
      if (entry->index > 1) FAIL(EINVAL);
      entry->type = V4L2_FRMSIZE_TYPE_DISCRETE;
      entry->discrete = sizes[entry->index];
      return 0;
    }
    case VIDIOC_ENUM_FRAMEINTERVALS: {
      struct v4l2_frmivalenum* entry = argument;
      if (entry->index > 1) FAIL(EINVAL);
      entry->type = V4L2_FRMIVAL_TYPE_DISCRETE;
      entry->discrete = (struct v4l2_fract){1, top_fps(entry->pixel_format, entry->width) >> entry->index};
      return 0;
    }
    case VIDIOC_S_FMT:
    case VIDIOC_G_FMT: {
      struct v4l2_pix_format* pix = &((struct v4l2_format*)argument)->fmt.pix;
      if (request == VIDIOC_S_FMT) {
        if (is("busy")) FAIL(EBUSY);
        format = formats[pix->pixelformat == V4L2_PIX_FMT_MJPEG];
        size = pix->width > 640;
        fps = top_fps(format, pix->width);
      }
      *pix = (struct v4l2_pix_format){
          .width = sizes[size].width, .height = sizes[size].height, .pixelformat = format, .field = V4L2_FIELD_NONE};
      return 0;
    }
    case VIDIOC_S_PARM:
    case VIDIOC_G_PARM: {
      struct v4l2_captureparm* capture = &((struct v4l2_streamparm*)argument)->parm.capture;
      if (request == VIDIOC_S_PARM) fps = capture->timeperframe.denominator / capture->timeperframe.numerator;
      capture->capability = V4L2_CAP_TIMEPERFRAME;
      capture->timeperframe = (struct v4l2_fract){1, fps};
      return 0;
    }
    case VIDIOC_G_INPUT:
      return *(int*)argument = 0;
    case VIDIOC_S_INPUT:
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMOFF:
      return 0;
    case VIDIOC_REQBUFS:
      ((struct v4l2_requestbuffers*)argument)->count = BUFFERS;
      return 0;
    case VIDIOC_QUERYBUF:
      buffer->length = BUFFER_BYTES;
      buffer->m.offset = buffer->index * BUFFER_BYTES;
      return 0;
    case VIDIOC_QBUF:
      queued[buffer->index] = 1;
      return 0;
    case VIDIOC_STREAMON:
      return start();
    case VIDIOC_DQBUF:
      return next_frame(buffer);
  }
  FAIL(ENOTTY);
}

int open64(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = va_arg(rest, int);
  va_end(rest);
  if (strncmp(path, "/dev/video", 10))
    return ((int (*)(const char*, int, ...))dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
  // The machine's real cameras are hidden.
  if (strcmp(path, "/dev/video42") || is("unplugged")) FAIL(ENOENT);
  if (is("forbidden")) FAIL(EACCES);
  camera = memfd_create("camera", 0);
  return ftruncate(camera, BUFFERS * BUFFER_BYTES) ? -1 : camera;
}

int close(int descriptor) {
  if (descriptor == camera) camera = -1;
  return ((int (*)(int))dlsym(RTLD_NEXT, "close"))(descriptor);
}

int ioctl(int descriptor, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (descriptor >= 0 && descriptor == camera) return answer(request, argument);
  return ((int (*)(int, unsigned long, ...))dlsym(RTLD_NEXT, "ioctl"))(descriptor, request, argument);
}
