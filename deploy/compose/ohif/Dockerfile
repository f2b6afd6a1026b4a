# The build of OHIF that Pillion's results are tested in, in front of Orthanc.
FROM node:22-bookworm-slim AS download
WORKDIR /ohif
RUN tar -xzf "$(npm pack --silent @ohif/app@3.13.2)"

FROM nginxinc/nginx-unprivileged:1.28-alpine
COPY --from=download /ohif/package/dist /usr/share/nginx/html
COPY app-config.js /usr/share/nginx/html/app-config.js
COPY nginx.conf /etc/nginx/conf.d/default.conf
USER 101
