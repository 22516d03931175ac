// Reads the digit in each frame. OpenCV prepares the frame, tenon classifies it and OpenCV smooths
// the scores, all on OpenCV's queue. Only the last step waits for the device.
#include <camera_engine.hpp>
#include <cstdio>
#include <opencv2/core/ocl.hpp>
#include <opencv2/imgproc.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/providers/opencl/binding.hpp>
#include <tenon/providers/opencl/provider.hpp>
#include <tenon/runtime/session_builder.hpp>

namespace {

namespace opencl = tenon::opencl;

// Stands in for a camera that is shown a digit, and shakes a little.
cv::UMat capture(int digit, int frame) {
  cv::Mat image{128, 128, CV_8UC3, cv::Scalar::all(0)};
  cv::putText(image, std::to_string(digit), {8 + frame, 116}, cv::FONT_HERSHEY_SIMPLEX, 5,
              cv::Scalar::all(255), 20);
  cv::UMat uploaded;
  image.copyTo(uploaded);
  return uploaded;
}

opencl::DeviceTensor tensor_in(const cv::UMat& matrix, const tenon::Shape& shape) {
  return {static_cast<cl_mem>(matrix.handle(cv::ACCESS_RW)), tenon::type_of<float>, shape,
          static_cast<tenon::Index>(matrix.offset)};
}

void watch(const char* model) {
  auto* queue = static_cast<cl_command_queue>(cv::ocl::Queue::getDefault().ptr());
  opencl::Binding binding{tenon::SessionBuilder<CameraEngine>{}
                              .provider(opencl::provider({.queue = queue}))
                              .build(tenon::load_onnx(model))};
  cv::UMat grey;
  cv::UMat small;
  cv::UMat image{8, 8, CV_32F};
  cv::UMat scores{1, 10, CV_32F};
  for (const int digit : {2, 0, 7, 3}) {
    cv::UMat mean = cv::UMat::zeros(1, 10, CV_32F);
    for (int frame = 0; frame < 4; ++frame) {
      cv::cvtColor(capture(digit, frame), grey, cv::COLOR_BGR2GRAY);
      cv::resize(grey, small, image.size(), 0, 0, cv::INTER_AREA);
      small.convertTo(image, CV_32F, 1.0 / 255);
      binding.set_input("image", tensor_in(image, {1, 1, 8, 8}))
          .set_output("probabilities", tensor_in(scores, {1, 10}))
          .enqueue();
      cv::scaleAdd(scores, 0.25, mean, mean);
    }
    double best = 0;
    cv::Point place;
    cv::minMaxLoc(mean, nullptr, &best, nullptr, &place);
    std::printf("shown %d, read %d (%.0f%%)\n", digit, place.x, 100 * best);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: camera_pipeline digits.onnx\n", stderr);
    return 2;
  }
  if (!cv::ocl::useOpenCL()) {
    std::fputs("OpenCV found no GPU; set OPENCV_OPENCL_DEVICE=:CPU: to use PoCL\n", stderr);
    return 1;
  }
  watch(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
