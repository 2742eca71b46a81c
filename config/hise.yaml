# The defaults. Copy this file, change it, and pass it to a launch file as params_file.

/**/proposal_node:
  ros__parameters:
    # Speed against recall, or the paper's own setup (default, fast, accurate, paper)
    preset: "default"
    # A model file from hise train; empty for the shipped one
    model: ""
    # Threads for one frame; 0 takes one per core, up to 4 (0 to 64)
    threads: 0
    # What runs the network: an installed onnxruntime provider, such as cuda or openvino
    device: "cpu"
    # The most by which paired colour and depth stamps differ, in seconds (0.001 to 10)
    slop: 0.2
    # Depth's counts to the metre, such as 5000, or below 1 its metres to the count; 0 for
    # millimetres in whole numbers and metres in floats (0 to 1e+06)
    depth_scale: 0.0
    # The colour image's fx, fy, cx and cy in pixels, in place of those stated with it
    # intrinsics: [0.2, -0.5, 0.0, 1.0, 0.5, 0.5]
    # Whether colour has the distortion in its camera info; auto goes by the topic's name (auto,
    # distorted, rectified)
    color_lens: "auto"
    # Whether depth already lies on the colour image (auto, aligned, unaligned)
    depth_alignment: "auto"
    # The depth camera's x, y and z in the colour camera's optical frame, in place of TF's
    # depth_offset: [0.2, -0.5, 0.0, 1.0, 0.5, 0.5]
    # Wait for depth; false for a plain colour camera
    use_depth: true
    # How colour arrives, as in image_transport (raw, compressed)
    color_transport: "raw"
    # How depth arrives (raw, compressed, compressedDepth)
    depth_transport: "raw"
    # Topics to try in turn while nothing publishes color/image, separated by commas
    color_fallbacks: ""
    # The same for depth/image
    depth_fallbacks: ""
    # Input QoS; auto matches each publisher (auto, reliable, best_effort)
    reliability: "auto"
    # Idle until the ~/trigger service is called
    on_demand: false
    # Seconds from exposure to arrival, for a trigger whose camera has a clock of its own (0 to 60)
    camera_latency: 0.0
    # The most results for one frame (1 to 100000)
    max_proposals: 100
    # Leave out results that score less (0 to 1)
    min_score: 0.0
    # Leave out results nearer than this, in metres (0 to 1000)
    min_depth: 0.0
    # Leave out results farther than this, in metres; 0 for no limit (0 to 1000)
    max_depth: 0.0
    # The most frames a second, unless on demand; 0 for no limit (0 to 1000)
    max_rate: 0.0
    # Seconds without a frame before the log, or a trigger, says why (0.1 to 3600)
    patience: 3.0
    # The mask score that an object needs, after a cut for looking like a wall or a floor: lower
    # misses fewer and invents more (0 to 1)
    object_threshold: 0.35
    # The least for an object's longest side, in metres (0 to 1000)
    min_size: 0.0
    # The most for an object's longest side, in metres; 0 for no limit (0 to 1000)
    max_size: 0.0
    # Keep objects whose centre is in this box: the least x, y, z and then the greatest, in metres,
    # in target_frame or else the camera's frame
    # workspace: [0.2, -0.5, 0.0, 1.0, 0.5, 0.5]
    # An image file that is non-zero where no object may be, such as on the gripper
    ignore_mask: ""
    # The TF frame for 3D results; empty for the camera's own
    target_frame: ""
    # A TF frame at rest, used when it exists to follow the camera's motion
    fixed_frame: "odom"
    # Whether the images' frame has z ahead (optical) or x ahead (body) (auto, optical, body)
    frame_axes: "auto"
    # The most seconds that a frame waits for its pose (0 to 60)
    tf_timeout: 1.0
    # Publish a TF frame of this name for RViz to use as its fixed frame
    view_frame: ""
    # The points topic is shrunk to at most this width (16 to 8192)
    cloud_width: 640
    # Configure and activate at once; false waits for a lifecycle manager
    autostart: true

/**/region_node:
  ros__parameters:
    # With learned cues, or the paper's own setup (default, paper)
    preset: "default"
    # A model file from hise train; empty for the shipped one
    model: ""
    # Threads for one frame; 0 takes one per core, up to 4 (0 to 64)
    threads: 0
    # What runs the network: an installed onnxruntime provider, such as cuda or openvino
    device: "cpu"
    # The most by which paired colour and depth stamps differ, in seconds (0.001 to 10)
    slop: 0.2
    # Depth's counts to the metre, such as 5000, or below 1 its metres to the count; 0 for
    # millimetres in whole numbers and metres in floats (0 to 1e+06)
    depth_scale: 0.0
    # The colour image's fx, fy, cx and cy in pixels, in place of those stated with it
    # intrinsics: [0.2, -0.5, 0.0, 1.0, 0.5, 0.5]
    # Whether colour has the distortion in its camera info; auto goes by the topic's name (auto,
    # distorted, rectified)
    color_lens: "auto"
    # Whether depth already lies on the colour image (auto, aligned, unaligned)
    depth_alignment: "auto"
    # The depth camera's x, y and z in the colour camera's optical frame, in place of TF's
    # depth_offset: [0.2, -0.5, 0.0, 1.0, 0.5, 0.5]
    # Wait for depth; false for a plain colour camera
    use_depth: true
    # How colour arrives, as in image_transport (raw, compressed)
    color_transport: "raw"
    # How depth arrives (raw, compressed, compressedDepth)
    depth_transport: "raw"
    # Topics to try in turn while nothing publishes color/image, separated by commas
    color_fallbacks: ""
    # The same for depth/image
    depth_fallbacks: ""
    # Input QoS; auto matches each publisher (auto, reliable, best_effort)
    reliability: "auto"
    # Idle until the ~/trigger service is called
    on_demand: false
    # Seconds from exposure to arrival, for a trigger whose camera has a clock of its own (0 to 60)
    camera_latency: 0.0
    # The most results for one frame (1 to 100000)
    max_proposals: 750
    # Leave out results that score less (0 to 1)
    min_score: 0.0
    # Leave out results nearer than this, in metres (0 to 1000)
    min_depth: 0.0
    # Leave out results farther than this, in metres; 0 for no limit (0 to 1000)
    max_depth: 0.0
    # The most frames a second, unless on demand; 0 for no limit (0 to 1000)
    max_rate: 0.0
    # Seconds without a frame before the log, or a trigger, says why (0.1 to 3600)
    patience: 3.0
    # Which region goes on regions/mask (0 to 99999)
    mask_index: 0
    # Configure and activate at once; false waits for a lifecycle manager
    autostart: true

/**/map_node:
  ros__parameters:
    # The TF frame at rest that the map is kept in
    map_frame: "map"
    # The namespaces of the proposal nodes that feed the map, separated by commas; empty for all
    # that are in or under the node's own
    map_cameras: ""
    # The file to load at the start if it exists, and to save to; empty for none
    object_map_file: ""
    # Seconds between saves, besides the one at the end; 0 saves only on request (0 to 86400)
    save_period: 60.0
    # Past this many objects, those seen longest ago make way. Each takes 4.4 kB (1 to 100000)
    max_objects: 10000
    # Configure and activate at once; false waits for a lifecycle manager
    autostart: true
