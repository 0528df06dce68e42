"""Network cameras on loopback that show a scene in real time, and stop by themselves at its end."""

import contextlib
import itertools
import re
import socket
import ssl
import struct
import subprocess
import threading
import time

import av
import cv2


class FakeCamera:
    """Serves one viewer at a time. `sent` counts the frames that have left it."""

    def __init__(self, scheme, scene, rate=50, then_hang=0, down=range(0), damaged=(), certificate=None):
        """It hangs up for the frames in `down`, and sends junk for those in `damaged`."""
        self._scene, self._rate, self._then_hang = scene, rate, then_hang
        self._down, self._damaged, self._certificate = down, damaged, certificate
        self.sent, self.requests, self._next = 0, [], 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(60)
        self.name = f"{scheme}://127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = self.name.replace("//", "//user:secret@") + "/cam"
        threading.Thread(target=self._serve, args=(getattr(self, f"_{scheme[:4]}"),), daemon=True).start()

    def _serve(self, speak):
        with contextlib.suppress(TimeoutError), self._listener:
            while not self.sent or self._next in self._down:
                if self.sent:
                    time.sleep(len(self._down) / self._rate)
                    self._next = self._down.stop
                viewer = self._listener.accept()[0]
                with (
                    contextlib.suppress(OSError),
                    self._secured(viewer) as viewer,
                    viewer.makefile("rb") as text,
                ):
                    speak(viewer, text)
                    time.sleep(self._then_hang)

    def _secured(self, viewer):
        if not self._certificate:
            return viewer
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._certificate, self._certificate.with_suffix(".key"))
        return context.wrap_socket(viewer, server_side=True)

    def _pictures(self):
        while self._next < len(self._scene) and self._next not in self._down:
            yield self._scene[self._next]
            self.sent += 1
            self._next += 1
            time.sleep(1 / self._rate)

    def _request(self, stream):
        if not (request := b"".join(itertools.takewhile(bytes.strip, stream)).decode()):
            raise ConnectionResetError
        self.requests.append(request)
        return request

    def _http(self, viewer, requests):
        self._request(requests)
        viewer.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=cut\r\n\r\n")
        for picture in self._pictures():
            jpeg = bytes(900) if self._next in self._damaged else cv2.imencode(".jpg", picture)[1].tobytes()
            head = f"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            viewer.sendall(head.encode() + jpeg + b"\r\n")

    def _rtsp(self, viewer, requests):
        request = ""
        while not request.startswith("PLAY"):
            request = self._request(requests)
            body = _SDP if request.startswith("DESCRIBE") else ""
            head = (
                f"RTSP/1.0 200 OK\r\n{re.search('CSeq: [0-9]+', request)[0]}\r\nSession: 1\r\n"
                f"Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\nContent-Length: {len(body)}\r\n\r\n"
            )
            viewer.sendall((head + body).encode())
        encoder, count = None, 0
        for index, picture in enumerate(self._pictures()):
            if not encoder or (encoder.height, encoder.width) != picture.shape[:2]:
                encoder = av.CodecContext.create("libx264", "w")
                (encoder.height, encoder.width), encoder.pix_fmt = picture.shape[:2], "yuv420p"
                encoder.framerate, encoder.gop_size = self._rate, 10
                encoder.options = {"tune": "zerolatency", "qp": "18", "x264-params": "slice-max-size=1200"}
            (packet,) = encoder.encode(av.VideoFrame.from_ndarray(picture, "bgr24"))
            units = re.split(b"\0{2,3}\1", bytes(packet))[1:]
            if self._next in self._damaged:
                units = [units[0][:1] + b"\x80\x08\x00\x08" + b"\xff" * 40]
            for place, unit in enumerate(units, 1):
                count += 1
                marked_type = 96 | (place == len(units)) << 7
                rtp = struct.pack("!BBHII", 0x80, marked_type, count, index * 90_000 // self._rate, 1) + unit
                viewer.sendall(struct.pack("!cBH", b"$", 0, len(rtp)) + rtp)


_SDP = "v=0\r\ns=cam\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:track\r\n"


def write_certificate(path, name, authority=None):
    """For `DNS:…` or `IP:…`, with its key beside it. Without an authority, it signs itself."""
    signer = ["-CA", authority, "-CAkey", authority.with_suffix(".key")] if authority else []
    key = [
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-keyout",
        path.with_suffix(".key"),
    ]
    names = ["-subj", f"/CN={path.stem}", "-addext", f"subjectAltName={name}"]
    subprocess.run(["openssl", "req", "-x509", *key, *names, *signer, "-out", path], check=True)
    return path
