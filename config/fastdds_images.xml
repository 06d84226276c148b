<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's default shared-memory segment is 512 KB, less than one 640x480 colour image, so a
  best-effort camera loses nearly every frame and a reliable one resends them slowly.
  The segment belongs to the sender. In the camera's environment, set
    FASTDDS_DEFAULT_PROFILES_FILE=/path/to/this/file
  (up to Jazzy, FASTRTPS_DEFAULT_PROFILES_FILE).
  It adds no network transport: the usual ones stay on, unless ROS_LOCALHOST_ONLY or the like has
  turned them off.
-->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_shared_memory</transport_id>
        <type>SHM</type>
        <segment_size>50331648</segment_size>
        <port_queue_capacity>2048</port_queue_capacity>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="images" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_shared_memory</transport_id>
        </userTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
