<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.axiscope.Axiscope</id>
  <name>Axiscope</name>
  <summary>View, compare and convert neural networks</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>Apache-2.0</project_license>
  <description>
    <p>
      Axiscope draws a neural network with the axis order and the shape of every variable. It reads ONNX, PyTorch,
      TensorFlow, TensorFlow Lite, Keras, NNEF and traces of Chainer, and needs none of these frameworks.
    </p>
    <ul>
      <li>Find the first wrong layer of a converted model, see why it is wrong, and repair it</li>
      <li>Step through lowering and optimization, one rewrite at a time</li>
      <li>Change a padding by hand, and save the model in its own format</li>
      <li>Export to ONNX, NNEF, Keras or JavaScript</li>
    </ul>
  </description>
  <launchable type="desktop-id">axiscope.desktop</launchable>
  <provides>
    <binary>axiscope</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
