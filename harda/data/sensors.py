"""The names of inertial channels."""

IMU_CHANNELS = ("acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z")
IMU_UNITS = ("g",) * 3 + ("rad/s",) * 3
