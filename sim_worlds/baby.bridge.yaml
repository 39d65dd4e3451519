# For ros_gz_bridge. The motors come first, so that a command is passed on before the next step.
- ros_topic_name: motors/u_x
  gz_topic_name: /model/hand/joint/x/cmd_force
  ros_type_name: std_msgs/msg/Float64
  gz_type_name: gz.msgs.Double
  direction: ROS_TO_GZ
- ros_topic_name: motors/u_y
  gz_topic_name: /model/hand/joint/y/cmd_force
  ros_type_name: std_msgs/msg/Float64
  gz_type_name: gz.msgs.Double
  direction: ROS_TO_GZ

# The gazebo node steps the world, and hears its true poses.
- ros_topic_name: gazebo/request
  gz_topic_name: /request
  ros_type_name: std_msgs/msg/Int32
  gz_type_name: gz.msgs.Int32
  direction: ROS_TO_GZ
  subscriber_queue: 100
- ros_topic_name: gazebo/answer
  gz_topic_name: /answer
  ros_type_name: std_msgs/msg/Empty
  gz_type_name: gz.msgs.Empty
  direction: GZ_TO_ROS
- ros_topic_name: gazebo/hand/pose
  gz_topic_name: /model/hand/pose
  ros_type_name: geometry_msgs/msg/PoseStamped
  gz_type_name: gz.msgs.Pose
  direction: GZ_TO_ROS
- ros_topic_name: gazebo/block/pose
  gz_topic_name: /model/block/pose
  ros_type_name: geometry_msgs/msg/PoseStamped
  gz_type_name: gz.msgs.Pose
  direction: GZ_TO_ROS

- ros_topic_name: image
  gz_topic_name: /overview/image
  ros_type_name: sensor_msgs/msg/Image
  gz_type_name: gz.msgs.Image
  direction: GZ_TO_ROS
- ros_topic_name: camera_info
  gz_topic_name: /overview/camera_info
  ros_type_name: sensor_msgs/msg/CameraInfo
  gz_type_name: gz.msgs.CameraInfo
  direction: GZ_TO_ROS
