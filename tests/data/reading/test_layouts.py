"""Layouts of real devices, apps and public data sets, with simulated values."""

import numpy as np
import pytest

from harda import HardaError, read_recording

G, DEGREES = 9.80665, 180 / np.pi
ACC, IMU = {"acc": "acc"}, {"acc": "acc", "gyro": "gyro"}


def xyz(form, sep=","):
    return sep.join(form.format(axis, axis.lower()) for axis in "XYZ")


# By name: the file, the lines above its rows, a row, and each sensor with the factor that an unstated unit keeps.
LAYOUTS = {
    "AndroSensor": (
        "Sensor_record.csv",
        f"sep=;\n{xyz('ACCELEROMETER {} (m/s²)', ';')};PROXIMITY (i);SOUND LEVEL( (dB);LOCATION Latitude : ;"
        "LOCATION Speed ( Kmh);Satellites in range;Time since start in ms ;YYYY-MO-DD HH-MI-SS_SSS",
        "{ms2};8;41.5;;;0 / 0;{ms};{at:%Y-%m-%d %H:%M:%S}:{milli:03}",
        ACC,
    ),
    "Arduino's serial plotter": ("a.txt", "", "{at:%H:%M:%S}.{milli:03} -> aX:{x},aY:{y},aZ:{z}", {"acc": ("acc", 1)}),
    "Axivity AX6, as CSV": ("a.csv", "", "{at:%F %T.%f},{g},{dps}", {"acc": ("acc", 1), "gyro": ("gyro", DEGREES)}),
    "Beiwe": (
        "a.csv",
        "timestamp,UTC time,accuracy,x,y,z",
        "{epoch_ms},{at:%FT%T.%f},unknown,{g}",
        {"acc": ("acc", 1)},
    ),
    "Delsys Trigno": (
        "a.csv",
        f"X[s],{xyz('Trigno 1: Acc {} (IM) [g]')}",
        "{s},{g}",
        {"trigno_1_acc_im": "acc"},
    ),
    "EuRoC": (
        "data.csv",
        f"#timestamp [ns],{xyz('w_RS_S_{1} [rad s^-1]')},{xyz('a_RS_S_{1} [m s^-2]')}",
        "{epoch_ns},{rad},{ms2}",
        IMU,
    ),
    "GENEActiv, as CSV": (
        "a.csv",
        "Device Type,GENEActiv\nDevice Model,1.1\n\nMeasurement Frequency,50 Hz\nStart Time,2024-06-15 08:30:00:000\n\n"
        "Sensor type,Lux Photodiode\nRange,0 to 5000\nResolution,5\nUnits,lux\nAdditional information,\n\n",
        "{at:%F %T}:{milli:03},{g},{n},0,31.2",
        ACC,
    ),
    "Gulf Coast Data Concepts": (
        "DATA-001.CSV",
        ";Title, http://www.gcdataconcepts.com, X16-1c\n;Version, 1409, Build num, 0x21E\n"
        ";Start_time, 2012-10-24, 03:29:25.409\n;Temperature, 35.00, deg C,  Vbat, 1681, mv\n;SampleRate, 50,Hz\n"
        ";Deadband, 0, counts\n;Headers, time,Ax,Ay,Az",
        "{s},{mg}",
        {"acc": ("acc", 1000)},
    ),
    "HARTH": (
        "S006.csv",
        f"timestamp,{xyz('back_{1}')},{xyz('thigh_{1}')},label",
        "{at:%F %T.%f},{g},{g},6",
        {"back_acc": ("acc", 1), "thigh_acc": ("acc", 1)},
    ),
    "HHAR": (
        "Phones_gyroscope.csv",
        "Index,Arrival_Time,Creation_Time,x,y,z,User,Model,Device,gt",
        "{n},{arrived:%s}{arrived:%f},{boot_ns},{rad},a,nexus4,nexus4_1,stand",
        {"gyro": ("gyro", 1)},
    ),
    "LPMS": (
        "a.csv",
        f"SensorId, TimeStamp (s), FrameNumber, {xyz('Acc{} (g)', ', ')}, {xyz('Gyro{} (deg/s)', ', ')}, "
        f"{xyz('Mag{} (uT)', ', ')}, {xyz('LinAcc{} (m/s^2)', ', ')}, Pressure (kPa), Temperature (degC)",
        "1, {s}, {n}, {g}, {dps}, {ut}, {linear}, 0, 0",
        IMU | {"mag": "mag", "linear_acc": "linear_acc"},
    ),
    "mHealth format": (
        "a.sensor.csv",
        f"HEADER_TIME_STAMP,{xyz('{}_ACCELATION_METERS_PER_SECOND_SQUARED')}",
        "{at:%F %T.%f},{ms2}",
        ACC,
    ),
    "MobiFall": (
        "WAL_acc_2_1.txt",
        "#Acceleration force along the x y z axes (including gravity).\n#timestamp(ns),x,y,z(m/s^2)\n"
        "#Datetime: 05/08/2013 11:20:15\n##########\n#Activity: 9 - CSO - Car Step-out - 6s\n#Subject ID: 2\n"
        "#Height(cm): 169\n##########\n\n\n@DATA",
        "{boot_ns}, {ms2}",
        ACC,
    ),
    "OpenBCI": (
        "a.txt",
        "%OpenBCI Raw EXG Data\n%Number of channels = 4\n%Sample Rate = 50 Hz\nSample Index, Accel Channel 0, "
        "Accel Channel 1, Accel Channel 2, Other, Other, Timestamp, Marker Channel, Timestamp (Formatted)",
        "{n}.0, {g}, 0.0, 0.0, {epoch}, 0.0, {at:%F %T.%f}",
        {"acc": ("acc", 1)},
    ),
    "OpenCamera Sensors": ("VID_gyro.csv", "", "{rad},{boot_ns}", {"gyro": ("gyro", 1)}),
    "OpenLog Artemis": (
        "dataLog00042.TXT",
        "rtcDate,rtcTime,aX,aY,aZ,gX,gY,gZ,mX,mY,mZ,imu_degC,output_Hz,",
        "01/01/2000,{at:%T.%f},{mg},{dps},{ut},2{n}.5,50.{n},",
        IMU | {"mag": "mag"},
    ),
    "Physics Toolbox": (
        "a.csv",
        "\ntime,gFx,gFy,gFz,ax,ay,az,wx,wy,wz,Bx,By,Bz,",
        "{s},{g},{linear},{rad},{ut},",
        IMU | {"linear_acc": "linear_acc", "mag": "mag"},
    ),
    "Polar Sensor Logger": (
        "Polar_H10_1A2B_ACC.txt",
        "Phone timestamp;sensor timestamp [ns];X [mg];Y [mg];Z [mg];",
        "{arrived:%FT%T.%f};59962{boot_ns};{mg};",
        ACC,
    ),
    "Polar's magnetometer": (
        "1A2B-MAGData.txt",
        "Phone timestamp;sensor timestamp [ns];X [G];Y [G];Z [G] ",
        "{at:%FT%T.%f};59962{boot_ns};{gauss}",
        {"mag": "mag"},
    ),
    "RealWorld": (
        "Gyroscope_walking_chest.csv",
        "id,attr_time,attr_x,attr_y,attr_z",
        "{n},{epoch_ms},{rad}",
        {"gyro": ("gyro", 1)},
    ),
    "ROS": (
        "imu.csv",
        "%time,field.header.seq,field.header.stamp,field.header.frame_id,field.orientation_covariance0,"
        f"{xyz('field.angular_velocity.{1}')},{xyz('field.linear_acceleration.{1}')}",
        "{epoch_ns},{n},{epoch_ns},imu,0.0,{rad},{ms2}",
        IMU,
    ),
    "Shoaib et al.": (
        "Participant_1.csv",
        "Pocket,,,,Wrist,,,,\ntime_stamp,Ax,Ay,Az,time_stamp,Ax,Ay,Az,",
        "{epoch_ms},{ms2},{epoch_ms},{ms2},walking",
        {"pocket_acc": ("acc", G), "wrist_acc": ("acc", G)},
    ),
    "WISDM 2019": ("data_1600_gyro_phone.txt", "", "1600,A,{boot_ns},{rad};", {"gyro": ("gyro", 1)}),
    "a date as digits": ("a.csv", "time,x (g),y (g),z (g)", "{at:%Y%m%d%H%M%S}{milli:03},{g}", ACC),
    "a date as in a file's name": ("a.csv", "time,x (g),y (g),z (g)", "{at:%Y%m%d_%H%M%S}.{milli:03},{g}", ACC),
    "SensorLog": (
        "a.csv",
        f"loggingTime(txt),accelerometerTimestamp_sinceReboot(s),{xyz('accelerometerAcceleration{}(G)')},"
        f"gyroTimestamp_sinceReboot(s),{xyz('gyroRotation{}(rad/s)')},activity(txt),batteryLevel(R)",
        "{arrived:%F %T.%f} -0400,90{s:05.2f},{upside_down},90{s:05.2f},{rad},walking,0.9",
        IMU,
    ),
    "WISDM": ("raw.txt", "", "33,Jogging,{boot_ns},{ms2};", {"acc": ("acc", G)}),
    "WitMotion": (
        "a.txt",
        "\t".join(["time", "DeviceName", *(xyz(each, "\t") for each in ("Acc{}(g)", "As{}(°/s)", "H{}(uT)"))]),
        "{at:%FT%T.%f}\tWT901(aa:01)\t{g}\t{dps}\t{ut}",
        IMU | {"mag": "mag"},
    ),
    "x-IMU": (
        "a.csv",
        f"Time (s),{xyz('Gyroscope {} (deg/s)')},{xyz('Accelerometer {} (g)')},{xyz('Magnetometer {} (G)')}",
        "{s},{dps},{g},{gauss}",
        IMU | {"mag": "mag"},
    ),
    "Xsens MT Manager": (
        "MT_01.txt",
        f"// Update Rate: 50.0Hz\nPacketCounter,SampleTimeFine,Year,{xyz('Acc_{}')},{xyz('Gyr_{}')}".replace(",", "\t"),
        "{n:05}\t\t\t{ms2}\t{rad}",
        IMU,
    ),
    "Xsens MT Manager, with its clock of 10 kHz": (
        "MT_01.txt",
        f"//  MT Manager version: 2019.2.0\nPacketCounter,SampleTimeFine,{xyz('Acc_{}')},{xyz('Gyr_{}')}",
        "{n},{ms}0,{ms2},{rad}",
        IMU,
    ),
    "Movella DOT": (
        "a.csv",
        f"sep=,\nDeviceTag:,left\nOutputRate:,50Hz\nPacketCounter,SampleTimeFine,{xyz('Acc_{}')},{xyz('Gyr_{}')}",
        "{n},{us},{ms2},{dps}",
        IMU,
    ),
    "YEI 3-Space": (
        "a.txt",
        f' # Data format: "%int(ChipTimeUS),{xyz("%float(Gyro{})")},{xyz("%float(Accel{})")}"',
        "{us},{rad},{g}",
        {"acc": ("acc", 1), "gyro": ("gyro", 1)},
    ),
    "two header rows": (
        "a.csv",
        ",Accelerometer,,,Gyroscope,,\ntime,x,y,z,x,y,z\ns,g,g,g,dps,dps,dps",
        "{s},{g},{dps}",
        IMU,
    ),
    "a table that only looks like Sensor Logger's": (
        "a.csv",
        "seconds_elapsed,acc_x,acc_y,acc_z",
        "{s},{g}",
        {"acc": ("acc", 1)},
    ),
    "g-force called gx": ("a.csv", "time,gx,gy,gz", "{s},{g}", {"acc": ("acc", 1)}),
    "acceleration beside gravity": (
        "a.csv",
        f"time,{xyz('acceleration{} (g)')},{xyz('gravity{} (g)')}",
        "{s},{linear_g},{gravity_g}",
        ACC,
    ),
    "a spreadsheet's days": ("a.csv", "time,x (g),y (g),z (g)", "{days:.10f},{g}", ACC),
    "a list in brackets": ("a.txt", "time,ax,ay,az", "{s},[{g}]", {"acc": ("acc", 1)}),
    "a timer of 16 bits": ("a.csv", "millis,x (g),y (g),z (g)", "{timer},{g}", ACC),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_gives_its_signal(wearer, name):
    file, top, row, sensors = LAYOUTS[name]
    times, sep = np.arange(300) / 50, "\t" if "\t" in row else ";" if row.count(";") > 1 else ","
    more = dict(zip("xyz", wearer.truth("acc", times).T, strict=True)) | {"timer": (63_000 + 1000 * times) % 2**16}
    recording = read_recording(wearer.write(file, top, row, sep=sep, **more))
    wearer.check(recording, **sensors)
    assert len(recording.stretches) == 1
    assert {name[:-2] for name in recording.channels} <= {*sensors, "linear_acc", "gravity"}


def test_empatica_states_its_start_and_rate_in_two_rows(wearer):
    top = f"{wearer.start}.000000, {wearer.start}.000000, {wearer.start}.000000\n32.000000, 32.000000, 32.000000"
    counts = 64 * wearer.truth("acc", np.arange(192) / 32)
    recording = read_recording(wearer.write("ACC.csv", top, "{counts}", 32, counts=counts))
    wearer.check(recording, 32, acc="acc")
    assert recording.stretches == {0: wearer.start}


ACTIGRAPH = (
    "------------ Data File Created By ActiGraph GT3X+ date format M/d/yyyy at 50 Hz -----------\nStart Time 08:30:00\n"
    "Start Date 6/15/2024\nEpoch Period (hh:mm:ss) 00:00:00\nAccelerometer X,Accelerometer Y,Accelerometer Z"
)


def test_raw_integers_are_refused_until_their_scale_is_given(wearer):
    wearer.write("a.csv", ACTIGRAPH, "{counts}", counts=256 * wearer.truth("acc", np.arange(300) / 50))
    with pytest.raises(HardaError, match=r"ActiGraph writes g for acc, but gravity reads 25\d.*--units acc=g/N"):
        read_recording("a.csv")
    wearer.check(read_recording("a.csv", units={"acc": "g/256"}), acc="acc")


def test_a_decimal_comma_may_first_show_late(wearer):
    moving = [f'"{line}"'.replace(".", ",") for line in wearer.lines("{g}", np.arange(300) / 50, '","')]
    recording = read_recording(wearer.save("a.csv", ACTIGRAPH, *["0,0,0"] * 1000, *moving))
    assert recording.stretches == {0: wearer.start + 20}
    np.testing.assert_allclose(recording.signal, wearer.truth("acc", np.arange(300) / 50), atol=1e-4)


def sensor_logger(wearer, folder, platform, standardised, sign):
    times = np.arange(300) / 50
    for name, kind, factor in [
        ("Accelerometer", "linear_acc", sign * G),
        ("Gravity", "gravity", sign * G),
        ("Gyroscope", "gyro", 1),
        ("AccelerometerUncalibrated", "acc", G if sign > 0 else -1),
    ]:
        zyx = factor * wearer.truth(kind, times)[:, ::-1]
        wearer.write(f"{folder}/{name}.csv", "time,seconds_elapsed,z,y,x", "{epoch_ns},{s},{zyx}", zyx=zyx)
    wearer.save(f"{folder}/Annotation.csv", "time,seconds_elapsed,text,millisecond_press_duration", "17e17,2.5,hi,90")
    wearer.write(f"{folder}/Barometer.csv", "time,seconds_elapsed,pressure", "{epoch_ns},{s},1000.{n}", 1)
    wearer.save(f"{folder}/Metadata.csv", "version,platform,standardisation", f"3,{platform},{standardised}")
    return folder


@pytest.mark.parametrize(
    ("platform", "standardised", "sign"), [("android", False, 1), ("ios", False, -1), ("ios", True, 1)]
)
def test_sensor_logger_gives_the_same_signal_on_each_platform(wearer, platform, standardised, sign):
    recording = read_recording(sensor_logger(wearer, "walk", platform, standardised, sign))
    wearer.check(recording, acc="acc", gyro="gyro", linear_acc="linear_acc", acc_uncalibrated="acc")


def test_a_folder_with_a_file_of_two_sensors_and_slow_side_files_is_one_recording(wearer):
    wearer.write(
        "a/Inertial.csv",
        f"Timestamp (us),{xyz('Gyroscope {} (deg/s)')},{xyz('Accelerometer {} (g)')}",
        "{us},{dps},{g}",
    )
    wearer.write("a/HighGAccelerometer.csv", f"Timestamp (us),{xyz('{} Axis (g)')}", "{us},{g}")
    wearer.write("a/EarthAcceleration.csv", f"Timestamp (us),{xyz('{} Axis (g)')}", "{us},{linear_g}")
    wearer.write("a/Magnetometer.csv", f"Timestamp (us),{xyz('{} Axis (a.u.)')}", "{us},{gauss}", 0.5)
    wearer.write("a/Quaternion.csv", f"Timestamp (us),{xyz('{} Element')}", "{us},{linear_g}")
    wearer.save("a/protocol.txt", "Walk 10 m, turn, and sit down.", "Then rest for 2, 3 or 5 minutes.")
    wearer.save("a/people.csv", "id,age,weight", "1,31,1.070,5", "2,45,81")
    wearer.save("a/offsets.csv", "x,y,z", "0.1,0.2,0.3")
    wearer.save("a/forms.xlsx", "no workbook")
    recording = read_recording("a")
    wearer.check(recording, acc="acc", gyro="gyro", acc_high_g="acc")
    for name in ("Magnetometer", "Quaternion", "EarthAcceleration", "protocol", "people", "offsets", "forms"):
        assert name in " ".join(recording.reports[0].notes)


def test_phyphox_lists_the_pauses_that_its_clock_hides(wearer):
    wearer.write("a/Accelerometer.csv", '"Time (s)","X (m/s^2)","Y (m/s^2)","Z (m/s^2)"', "{s},{ms2}")
    events = ['"START",0.0E0,1.7E9', '"PAUSE",3.99E0,1.700000004E9', '"START",3.99E0,1.7000001E9']
    wearer.save("a/meta/time.csv", '"event","experiment time","system time"', *events)
    assert read_recording("a").stretches == {0: 0, 200: 4}


@pytest.mark.parametrize(
    ("name", "top", "metadata"),
    [
        ("a.csv", "# low-pass filter: 5 Hz\n# sample rate: 50\n", ""),
        ("walk_50Hz.csv", "", ""),
        ("a.csv", "", '{"fs": 50}'),
    ],
)
def test_a_rate_is_found_where_it_is_written(wearer, name, top, metadata):
    wearer.save("metadata.json", metadata)
    wearer.check(read_recording(wearer.write(name, top + "x (g),y (g),z (g)", "{g}")), acc="acc")


@pytest.mark.parametrize("word", ["acceleration", "accleration", "accelleration", "accelration"])
def test_gravity_tells_each_devices_acceleration_however_it_is_spelled(wearer, word):
    names = [f"Imu{device}_linear_{word}_{axis} (g)" for device in (0, 1) for axis in "xyz"]
    wearer.write("glove.csv", ",".join(["time", *names]), "{s},{g},{linear_g}")
    wearer.check(read_recording("glove.csv"), imu0_acc="acc", imu1_linear_acc="linear_acc")


def test_a_coloured_log_is_read_by_its_words(wearer):
    wearer.write("log.txt", "", "\x1b[0;32mI ({n}) imu: Time: [{ms} ms] {g}\x1b[0m", sep=", ")
    columns = "-,-,-,-,time,-,acc_x,acc_y,acc_z"
    recording = read_recording("log.txt", encoding="utf-8", delimiter=" ", columns=columns, units="acc=g")
    wearer.check(recording, acc="acc")
