"""Fast DDS settings under which whole images get through, whatever the other side's are.

A stock publisher has 512 kB of shared memory, and overwrites the start of an image before it is
read. Nothing on the reader's side can enlarge that. But a reader that offers only UDP gets the
image in its own socket's buffer, which can hold several.
"""

from __future__ import annotations

import os
import socket
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
# With any of these the user has set up the transports or the peers, and nothing is changed.
USER_VARIABLES = (
    PROFILE_VARIABLE,
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
)
USER_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
# In bytes. The segment is for what this process publishes, and is all resident.
SEGMENT = 6 << 20
WANTED_BUFFER = 32 << 20
# A socket with less than this loses as much as shared memory does.
USEFUL_BUFFER = 1 << 20

PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shm</transport_id><type>SHM</type><segment_size>{segment}</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id><type>UDPv4</type>
      <receiveBufferSize>{buffer}</receiveBufferSize>{interfaces}
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="hise_ros" is_default_profile="true">
    <rtps>{locators}
      <userTransports><transport_id>shm</transport_id><transport_id>udp</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
"""
ONLY_LOOPBACK = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
ONLY_UDP = "<defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>"


@contextmanager
def large_image_profile() -> Iterator[None]:
    """For the nodes that are made inside. Other middleware does not read it."""
    text = profile_for(os.environ, _largest_buffer())
    with ExitStack() as stack:
        if text and not any(map(os.path.exists, USER_FILES)):
            with suppress(OSError):  # With nowhere to write, the stock settings stay.
                file = stack.enter_context(tempfile.NamedTemporaryFile("w", suffix=".xml"))
                print(text, file=file, flush=True)
                os.environ[PROFILE_VARIABLE] = file.name
                stack.callback(os.environ.pop, PROFILE_VARIABLE)
        yield


def profile_for(environment: Mapping[str, str], buffer: int) -> str | None:
    """A profile that reaches the same interfaces as ROS would, or None to leave it all to ROS."""
    reach = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") or "SUBNET"
    if environment.get("ROS_DISTRO") == "humble":  # It does not read that variable.
        reach = "SUBNET"
    if environment.get("ROS_LOCALHOST_ONLY") == "1":
        reach = "LOCALHOST"
    if reach not in ("SUBNET", "LOCALHOST") or any(map(environment.get, USER_VARIABLES)):
        return None
    return PROFILE.format(
        segment=SEGMENT,
        buffer=buffer,
        interfaces=ONLY_LOOPBACK if reach == "LOCALHOST" else "",
        locators=ONLY_UDP if buffer >= USEFUL_BUFFER else "",
    )


def _largest_buffer() -> int:
    """Linux grants up to net.core.rmem_max, and reports twice what it granted."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        with suppress(OSError):  # Other systems refuse.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, WANTED_BUFFER)
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // 2
