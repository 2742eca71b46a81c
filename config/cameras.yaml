# What each driver publishes. Topics are relative to the namespace, which camera_namespace replaces.
# Camera info is looked for beside each image unless it is named here.
xtion:
  namespace: camera
  color_topic: rgb/image_raw
  depth_topic: depth/image_raw
kinect:
  namespace: ""
  color_topic: image_raw
  depth_topic: depth/image_raw
kinect2:
  namespace: kinect2
  color_topic: qhd/image_color_rect
  depth_topic: qhd/image_depth_rect
azure:
  namespace: ""
  color_topic: rgb/image_raw
  depth_topic: depth_to_rgb/image_raw
realsense:
  namespace: camera/camera
  color_topic: color/image_raw
  depth_topic: aligned_depth_to_color/image_raw
orbbec:
  namespace: camera
  color_topic: color/image_raw
  depth_topic: depth/image_raw
zed:
  namespace: zed/zed_node
  color_topic: rgb/color/rect/image
  depth_topic: depth/depth_registered
oak:
  namespace: oak
  color_topic: rgb/image_raw
  depth_topic: stereo/image_raw
gazebo:
  namespace: rgbd_camera
  color_topic: image
  depth_topic: depth_image
