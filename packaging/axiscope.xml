<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-axiscope-workspace">
    <comment>Axiscope workspace</comment>
    <sub-class-of type="application/json"/>
    <icon name="axiscope"/>
    <glob pattern="*.axiscope"/>
  </mime-type>
  <mime-type type="text/x-axiscope-ir">
    <comment>Axiscope model</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.axir"/>
  </mime-type>
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-keras">
    <comment>Keras model</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.keras"/>
  </mime-type>
  <mime-type type="application/x-tensorflow-graph">
    <comment>TensorFlow graph</comment>
    <!-- Any protobuf message may have these endings. -->
    <glob pattern="*.pb" weight="30"/>
    <glob pattern="*.pbtxt" weight="30"/>
  </mime-type>
  <mime-type type="application/x-tflite">
    <comment>TensorFlow Lite model</comment>
    <magic><match type="string" offset="4" value="TFL3"/></magic>
    <glob pattern="*.tflite"/>
  </mime-type>
  <mime-type type="text/x-nnef">
    <comment>NNEF graph</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.nnef"/>
  </mime-type>
  <mime-type type="application/x-chainer-trace">
    <comment>Chainer trace</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.chainer"/>
  </mime-type>
  <mime-type type="application/x-pytorch-program">
    <comment>PyTorch exported program</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.pt2"/>
  </mime-type>
</mime-info>
