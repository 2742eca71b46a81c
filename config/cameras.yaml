# What each driver publishes. Topics are relative to the namespace, which camera_namespace replaces.
# Of several topics, the first that has a publisher is read. Camera info is looked for beside it.
xtion:
  namespace: camera
  color: [rgb/image_raw]
  depth: [depth/image_raw, depth/image]  # openni2_camera 2.2.1 dropped the first name
kinect:
  namespace: ""
  color: [image_raw]
  depth: [depth/image_raw]
kinect2:
  namespace: kinect2
  color: [qhd/image_color_rect]
  depth: [qhd/image_depth_rect]
azure:
  namespace: ""
  color: [rgb/image_raw]
  depth: [depth_to_rgb/image_raw]
realsense:
  namespace: camera/camera
  color: [color/image_raw, color/image_rect_raw]  # a D405 may use the second
  depth: [aligned_depth_to_color/image_raw, depth/image_rect_raw]  # without align_depth
orbbec:
  namespace: camera
  color: [color/image_raw]
  depth: [depth/image_raw]
zed:
  namespace: zed/zed_node
  color: [rgb/color/rect/image, rgb/image_rect_color]  # before wrapper 5.1
  depth: [depth/depth_registered]
oak:
  namespace: oak
  color: [rgb/image_raw]
  depth: [stereo/image_raw]
gazebo:
  namespace: rgbd_camera
  color: [image]
  depth: [depth_image]
